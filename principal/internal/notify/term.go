package notify

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/principal/internal/summary"
)

const (
	// gatherFor lets the reports of a busy fleet become one round, and workShare keeps rounds to a part of one core.
	gatherFor = 250 * time.Millisecond
	workShare = 10
	// saveEvery is how long what no message rests on may go unstored.
	saveEvery  = 10 * time.Second
	retryAfter = 2 * time.Second
	// parting is how long a leader that stops has for the messages in flight, and again to store what came of them.
	parting = time.Second
)

// term is one term of leading. Only sending happens outside its goroutine.
type term struct {
	*Notifier
	receivers []*receiver
	// stored is the record at revision.
	stored   []byte
	revision secretstore.Revision
	// urgent says that nothing may be sent before a save.
	urgent bool

	changed *wake.Keys
	// survey is nil, and no report is heard of, while there is no receiver.
	survey  *survey
	deafen  context.CancelFunc
	result  *evaluate.Result
	results chan result
	sending int

	// The times at which each kind of work is due; zero for never. No round comes before rested.
	roundAt, rested, saveAt, sendAt time.Time
}

// result is what came of one try.
type result struct {
	receiver *receiver
	message  *message
	err      error
}

// Lead sends notifications until ctx ends. Only the holder of the Lease calls it.
func (n *Notifier) Lead(ctx context.Context) {
	defer n.metrics.show(nil)
	for ctx.Err() == nil {
		if err := n.lead(ctx); ctx.Err() == nil {
			n.Log.WithError(err).Warn("Cannot send notifications; starting over")
			wake.Pause(ctx, retryAfter)
		}
	}
}

func (n *Notifier) lead(ctx context.Context) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	t := &term{Notifier: n, changed: wake.NewKeys(), results: make(chan result), deafen: func() {}}
	n.Feed.Changes.Subscribe(ctx, t.changed)
	if err := t.load(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(t.receivers, func(r *receiver) bool { return len(r.Queue) > 0 }) {
		// The last leader may be about to store that it has sent some of them.
		wake.Pause(ctx, 2*parting)
		if err := t.load(ctx); err != nil {
			return err
		}
	}
	sends, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	for t.roundAt = time.Now(); t.await(ctx); {
		if err := t.work(ctx, sends); err != nil {
			return err
		}
	}
	t.part(sends)
	return nil
}

// load reads from the API server, since the cache may not have the last leader's last word yet.
func (t *term) load(ctx context.Context) error {
	stored, err := t.Store.Load(ctx, recordName)
	t.receivers, err = t.decode(stored, err)
	t.stored, t.revision = stored.Content, stored.Revision
	return err
}

// await returns once some work may be due, and reports false if ctx has ended.
func (t *term) await(ctx context.Context) bool {
	var due <-chan time.Time
	if next := sooner(t.roundAt, sooner(t.saveAt, t.sendAt)); !next.IsZero() {
		due = time.After(time.Until(next))
	}
	changed := t.changed.Signal
	if !t.roundAt.IsZero() && !t.roundAt.After(t.nextRound()) {
		changed = nil
	}
	select {
	case <-ctx.Done():
		return false
	case <-due:
	case <-changed:
		t.roundAt = sooner(t.roundAt, t.nextRound())
	case <-t.secretEdited:
		for _, r := range t.receivers {
			r.heads = nil
			r.retryNow()
			t.roundAt = sooner(t.roundAt, t.nextRound())
		}
	case one := <-t.results:
		t.settle(one)
	}
	return true
}

func (t *term) nextRound() time.Time {
	return slices.MaxFunc([]time.Time{time.Now().Add(gatherFor), t.rested}, time.Time.Compare)
}

// work fails only if another has written the record.
func (t *term) work(ctx, sends context.Context) error {
	now := time.Now()
	if !t.roundAt.IsZero() && !now.Before(t.roundAt) {
		t.roundAt = t.round(ctx, now)
		if t.rested = time.Now().Add(workShare * time.Since(now)); !t.roundAt.IsZero() && t.roundAt.Before(t.rested) {
			t.roundAt = t.rested
		}
		if len(t.receivers) > 0 {
			t.saveAt = sooner(t.saveAt, now.Add(saveEvery))
		}
	}
	if t.urgent || !t.saveAt.IsZero() && !now.Before(t.saveAt) {
		switch err := t.save(ctx); {
		case secretstore.IsStale(err):
			return errors.Join(errors.New("another writer has changed their state"), err)
		case err != nil && ctx.Err() == nil:
			t.Log.WithError(err).Warn("Cannot store the notifications; trying again")
			fallthrough
		case err != nil:
			t.saveAt, t.sendAt = time.Now().Add(retryAfter), time.Time{}
			return nil
		}
	}
	t.dispatch(sends, time.Now())
	t.metrics.show(t.receivers)
	return nil
}

func (t *term) save(ctx context.Context) (err error) {
	var content []byte
	if len(t.receivers) > 0 {
		content = encode(record{format, t.receivers})
	}
	revision := t.revision
	switch {
	case bytes.Equal(content, t.stored):
	case content == nil:
		revision, err = secretstore.Revision{}, t.Store.Delete(ctx, recordName)
	default:
		revision, err = t.Store.Save(ctx, recordName, content, t.revision)
	}
	if err == nil {
		t.stored, t.revision, t.urgent, t.saveAt = content, revision, false, time.Time{}
	}
	return err
}

func (t *term) dispatch(ctx context.Context, now time.Time) {
	t.sendAt = time.Time{}
	for _, r := range t.receivers {
		t.drop(r, r.expire(now), "it has been tried for too long")
		due, again := r.due(now)
		t.sendAt = sooner(t.sendAt, again)
		for _, m := range due {
			to := r.addressee()
			t.sending++
			go func() {
				select {
				case t.results <- result{r, m, t.deliver(ctx, to, m)}:
				case <-ctx.Done():
				}
			}()
		}
	}
}

func (t *term) settle(one result) {
	r, before := one.receiver, one.receiver.trouble()
	if t.sending--; r.settle(one.message, one.err, time.Now()) {
		t.drop(r, 1, "the receiver rejects it")
	}
	if one.err == nil {
		t.metrics.count(r, outcomeSent, 1)
	} else {
		t.metrics.count(r, outcomeFailed, 1)
	}
	t.urgent = t.urgent || one.err == nil
	t.noteTrouble(r, before)
}

func (t *term) noteTrouble(r *receiver, before string) {
	trouble := r.trouble()
	if t.urgent = t.urgent || trouble != before; trouble != before && trouble != "" {
		t.Log.WithField("notification", r.name()).WithField("cause", trouble).Warn("A notification is not delivered")
	}
}

func (t *term) drop(r *receiver, count int, why string) {
	if count > 0 {
		t.urgent = true
		t.metrics.count(r, outcomeDropped, count)
		t.Log.WithField("notification", r.name()).WithField("cause", why).Warn("A message is dropped")
	}
}

// part stores what has been sent, so that the next leader does not send it again.
func (t *term) part(ctx context.Context) {
	for timeout := time.After(parting); t.sending > 0; {
		select {
		case one := <-t.results:
			t.settle(one)
		case <-timeout:
			t.sending = 0
		}
	}
	ctx, cancel := context.WithTimeout(ctx, parting)
	defer cancel()
	if err := t.save(ctx); err != nil && t.urgent {
		t.Log.WithError(err).Warn("Cannot store the notifications; the next leader may repeat one")
	}
}

// round brings every receiver up to date with the fleet, and returns when time alone calls for another.
func (t *term) round(ctx context.Context, now time.Time) (again time.Time) {
	changed := t.changed.Drain()
	view := summary.Fleet{State: t.Feed.Current(), Roster: t.Roster}
	if result := view.State.Result; result != nil && result != t.result {
		var differ bool
		t.receivers, differ = configureAll(t.receivers, result, now)
		t.result, t.urgent = result, t.urgent || differ
		for _, r := range t.receivers {
			r.heads = nil
		}
	}
	if len(t.receivers) == 0 {
		t.deafen()
		t.survey = nil
		return again
	}
	if t.survey == nil {
		t.listen(ctx)
	}
	audiences := sets.New[string]()
	for _, r := range t.receivers {
		audiences.Insert(r.Project)
	}
	t.survey.update(view, audiences, changed, now)
	headless := slices.DeleteFunc(slices.Clone(t.receivers), func(r *receiver) bool { return !r.marksCommits() || r.isAnnouncer() || r.heads != nil })
	if len(headless) > 0 && view.State.Evaluated() {
		findHeads(t.survey, headless, t.forges())
	}
	findings := map[string][]*finding{}
	for audience := range audiences {
		findings[audience] = t.survey.findings(audience)
	}
	for _, r := range t.receivers {
		before := r.trouble()
		if r.marksCommits() {
			again = sooner(again, t.mark(r, findings[r.Project], now))
		} else {
			again = sooner(again, t.tell(r, findings[r.Project], now))
		}
		t.noteTrouble(r, before)
	}
	return again
}

func (t *term) listen(ctx context.Context) {
	t.survey = newSurvey(t.sources(ctx))
	ctx, t.deafen = context.WithCancel(ctx)
	for _, topic := range []*wake.Topic{&t.Roster.Changes, &t.Roster.Orders.Changes, t.Records} {
		topic.Subscribe(ctx, t.changed)
	}
}

func (t *term) pace() pace { return pace(min(t.Heartbeat, longestSettle)) }

func (t *term) tell(r *receiver, findings []*finding, now time.Time) (again time.Time) {
	r.Misconfigured = ""
	if _, err := secrets(t.Caches.Secrets.Get).endpoint(r.Spec); err != nil {
		r.Misconfigured = err.Error()
	}
	look := review{story: &r.story, wanted: r.events(), evidence: t.survey, pace: t.pace(), now: now}
	findings = slices.Clone(findings)
	if rules[classSuspension].eventAmong(look.wanted)+rules[classPin].eventAmong(look.wanted) != "" {
		findings = append(findings, t.survey.orders(r.Project, now)...)
	}
	look.run(slices.DeleteFunc(findings, func(f *finding) bool { return !r.wants(t.survey.view, f) }))
	for _, notice := range look.notices {
		t.enqueue(r, &message{ID: newID(), At: now, Notice: &notice})
	}
	if slices.ContainsFunc(r.Open, func(i *incident) bool { return i.Class == classOutage }) {
		// No signal says that this leader's first poll has gone well.
		return sooner(look.again, now.Add(t.pace().usual()))
	}
	return look.again
}

func (t *term) mark(r *receiver, findings []*finding, now time.Time) (again time.Time) {
	var look *marking
	switch {
	case r.isAnnouncer() && t.survey.view.State.Evaluated():
		look = r.announcing(t.survey, findings, t.pace(), now)
	case r.heads != nil:
		look, r.Misconfigured = r.marking(t.survey, findings, t.pace(), now), r.heads.trouble
	default:
		return again
	}
	r.Marks = look.run(r.Marks)
	for _, one := range look.posts {
		t.enqueue(r, &message{ID: newID(), At: now, Post: &one})
	}
	r.forgetIdle(func(repo string) bool {
		return slices.ContainsFunc(r.Marks, func(one *mark) bool { return one.lane() == repo })
	})
	for _, f := range findings {
		if ripens := f.ripens(t.pace()); ripens.After(now) {
			again = sooner(again, ripens)
		}
	}
	return again
}

func (t *term) enqueue(r *receiver, m *message) {
	t.urgent = true
	t.drop(r, r.add(m), "too many are waiting")
}
