// Package checks asks the clusters of soaking waves their checks, for the leader and off its loop. What the answers
// mean is for package rollout to say.
package checks

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// newsDelay lets the answers of one round gather, so that a halt names all the clusters that failed it.
	newsDelay = 200 * time.Millisecond
	// newsSpacing is for a large wave, since the leader looks at the whole fleet for each batch of answers.
	newsSpacing = time.Second
)

// Ask returns a cluster's answer to each check.
type Ask func(ctx context.Context, cluster string, checks []v1alpha1.Check) []rollout.Answer

// Asker does nothing, and has no goroutine, while it has no inquiry.
type Asker struct {
	ask  Ask
	news wake.Signal
	// turns has room for each cluster that may be asked at once, whatever the rollout.
	turns   chan struct{}
	running sync.WaitGroup

	mu       sync.Mutex
	pursuits map[string]*pursuit
	// toldAt is when news was last raised, or is next to be.
	toldAt time.Time
}

// pursuit is the asking for one key of one AppSet.
type pursuit struct {
	inquiry  *rollout.Inquiry
	readings map[string]rollout.Reading
	changed  wake.Signal
	stop     context.CancelFunc
}

// NewAsker returns one that raises news once there are new readings.
func NewAsker(ask Ask, news wake.Signal) *Asker {
	return &Asker{ask: ask, news: news, turns: make(chan struct{}, limit.ClustersCheckedAtOnce), pursuits: map[string]*pursuit{}}
}

// Pursue takes all that is to be asked from now on, by AppSet, and forgets the readings of any other inquiry.
func (a *Asker) Pursue(ctx context.Context, inquiries map[string]*rollout.Inquiry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for appSet, p := range a.pursuits {
		if inquiry := inquiries[appSet]; inquiry == nil || inquiry.Key != p.inquiry.Key {
			p.stop()
			delete(a.pursuits, appSet)
		}
	}
	for appSet, inquiry := range inquiries {
		if p := a.pursuits[appSet]; p != nil {
			p.update(inquiry)
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		p := &pursuit{inquiry: inquiry, readings: map[string]rollout.Reading{}, changed: wake.NewSignal(), stop: stop}
		a.pursuits[appSet] = p
		a.running.Go(func() { a.run(ctx, p) })
	}
}

// Stop ends all asking, and returns once it has.
func (a *Asker) Stop() {
	a.Pursue(context.Background(), nil)
	a.running.Wait()
}

// Readings returns, by cluster, those that were taken for a key.
func (a *Asker) Readings(appSet string, key digest.Digest) map[string]rollout.Reading {
	a.mu.Lock()
	defer a.mu.Unlock()
	if p := a.pursuits[appSet]; p != nil && p.inquiry.Key == key {
		return maps.Clone(p.readings)
	}
	return nil
}

// update forgets what a cluster said once it no longer counts, since that says nothing of when it is back.
func (p *pursuit) update(inquiry *rollout.Inquiry) {
	if inquiry.Final.Equal(p.inquiry.Final) && inquiry.Began.Equal(p.inquiry.Began) && slices.Equal(inquiry.Clusters, p.inquiry.Clusters) {
		return
	}
	p.inquiry = inquiry
	maps.DeleteFunc(p.readings, func(cluster string, reading rollout.Reading) bool { return !p.has(cluster) && !reading.Failed() })
	p.changed.Raise()
}

func (p *pursuit) has(cluster string) bool {
	_, found := slices.BinarySearch(p.inquiry.Clusters, cluster)
	return found
}

func (a *Asker) run(ctx context.Context, p *pursuit) {
	for ctx.Err() == nil {
		checks, clusters, next := a.due(p, time.Now())
		if len(clusters) > 0 {
			a.askAll(ctx, p, checks, clusters)
			continue
		}
		select {
		case <-ctx.Done():
		case <-p.changed:
		case <-time.After(time.Until(next)):
		}
	}
}

// due returns the clusters whose turn has come, and when to look again if there are none.
func (a *Asker) due(p *pursuit, now time.Time) (checks []v1alpha1.Check, clusters []string, next time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	next = now.Add(limit.CheckInterval)
	for _, cluster := range p.inquiry.Clusters {
		switch last := p.readings[cluster]; {
		case last.Failed():
		case !p.inquiry.Due(last).After(now):
			clusters = append(clusters, cluster)
		case p.inquiry.Due(last).Before(next):
			next = p.inquiry.Due(last)
		}
	}
	return p.inquiry.Checks, clusters, next
}

func (a *Asker) askAll(ctx context.Context, p *pursuit, checks []v1alpha1.Check, clusters []string) {
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, cluster := range clusters {
		select {
		case <-ctx.Done():
			return
		case a.turns <- struct{}{}:
		}
		asking.Go(func() {
			defer func() { <-a.turns }()
			askedAt := time.Now()
			if answers := a.ask(ctx, cluster, checks); ctx.Err() == nil {
				a.record(p, cluster, answers, askedAt)
			}
		})
	}
}

func (a *Asker) record(p *pursuit, cluster string, answers []rollout.Answer, askedAt time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !p.has(cluster) {
		return
	}
	p.readings[cluster] = p.readings[cluster].Next(p.inquiry.Checks, answers, askedAt)
	if now := time.Now(); !a.toldAt.After(now) {
		wait := max(a.toldAt.Add(newsSpacing).Sub(now), newsDelay)
		a.toldAt = now.Add(wait)
		time.AfterFunc(wait, a.news.Raise)
	}
}
