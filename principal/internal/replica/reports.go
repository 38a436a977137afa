package replica

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/principal/internal/fleet"
)

// reportSpacing lets a busy agent's reports collapse before they are sent on.
const reportSpacing = 50 * time.Millisecond

// serveReports streams this replica's own reports as lines of JSON: all of them, then each as it changes.
// A null is a heartbeat.
func (p *Peers) serveReports(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	changed := wake.NewKeys()
	p.Fleet.Changes.Subscribe(ctx, changed)
	changed.Add(p.Fleet.Clusters()...)
	heartbeats := time.NewTicker(p.Heartbeat)
	defer heartbeats.Stop()

	controller, encoder := http.NewResponseController(w), json.NewEncoder(w)
	send := func(report *fleet.Report) error {
		return errors.Join(controller.SetWriteDeadline(time.Now().Add(p.idleTimeout())), encoder.Encode(report))
	}
	sent := map[string]*fleet.Report{}
	for err := send(nil); err == nil && controller.Flush() == nil && wake.Pause(ctx, reportSpacing); {
		select {
		case <-ctx.Done():
		case <-heartbeats.C:
			err = send(nil)
		case <-changed.Signal:
			for _, cluster := range changed.Drain() {
				report := p.Fleet.From(fleet.Local, cluster)
				if report != nil && report != sent[cluster] && err == nil {
					err = send(report)
				}
				sent[cluster] = report
			}
		}
	}
}

// follow takes in another replica's reports for as long as it keeps talking.
func (p *Peers) follow(ctx context.Context, address string) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	silence := time.AfterFunc(p.idleTimeout(), func() { end(errors.New("the replica fell silent")) })
	defer silence.Stop()

	response, err := p.call(ctx, http.MethodGet, address, routeReports)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	p.setReachable(address, true)
	defer p.setReachable(address, false)
	defer func() { p.Fleet.LoseReplica(address, time.Now()) }()

	for decoder := json.NewDecoder(response.Body); ; {
		var report *fleet.Report
		if err := decoder.Decode(&report); err != nil {
			end(err)
			return context.Cause(ctx)
		}
		silence.Reset(p.idleTimeout())
		if report == nil {
			continue
		}
		if report.Status != nil {
			fleet.Tidy(report.Status)
		}
		p.Fleet.Set(address, report)
	}
}

func (p *Peers) idleTimeout() time.Duration { return event.MissedHeartbeats * p.Heartbeat }

func (p *Peers) setReachable(address string, reachable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reachable[address] = true; !reachable {
		delete(p.reachable, address)
	}
}

func (p *Peers) reachableNow() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.reachable))
}
