package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/transport/link"
)

// bareAgent is the real link with nothing behind it, so that a test chooses what it asks for.
type bareAgent struct {
	*link.Link
	snapshot atomic.Pointer[event.Snapshot]
}

func (a *bareAgent) Deliver(snapshot *event.Snapshot) { a.snapshot.Store(snapshot) }
func (*bareAgent) Status() *event.Status              { return &event.Status{Seen: new(event.Position)} }
func (*bareAgent) Changed() <-chan struct{}           { return nil }

// joinBare joins a cluster with a bareAgent, and returns once that has a snapshot.
func (f *fleet) joinBare(cluster string) *bareAgent {
	f.t.Helper()
	log := logrus.New()
	log.SetOutput(io.Discard)
	f.kubeconfig() // It is ready once the principal has made its CA.
	identity := agentidentity.New(agentidentity.Config{
		Kube: f.client(cluster), Namespace: f.Namespace, Token: f.admin("cluster", "join-token", cluster).ok(), Log: log,
	})
	agent := &bareAgent{Link: link.New(link.Config{
		Dial: identity.Dial, Log: log,
		Describe: func(context.Context) (event.Hello, error) { return event.Hello{ClusterUID: cluster}, nil },
	})}
	var running sync.WaitGroup
	f.t.Cleanup(running.Wait)
	running.Go(func() { agent.Run(f.t.Context(), agent) })
	running.Go(func() {
		if err := identity.Run(f.t.Context()); err != nil {
			f.t.Error(err)
		}
	})
	wait.For(f.t, "a snapshot with apps", func() error {
		if snapshot := agent.snapshot.Load(); snapshot == nil || len(snapshot.Apps) == 0 {
			return fmt.Errorf("the latest is %+v", snapshot)
		}
		return nil
	})
	return agent
}

// content fetches the agent's one app, and returns the digests of its spec and bundles.
func (a *bareAgent) content(f *fleet) []digest.Digest {
	f.t.Helper()
	apps := a.snapshot.Load().Apps
	if len(apps) != 1 {
		f.t.Fatalf("the snapshot has %v, want one app", apps)
	}
	encoded, err := a.Fetch(f.ctx(), apps[0].Digest)
	must(f.t, err)
	spec, err := appspec.Decode(encoded)
	must(f.t, err)
	for _, bundle := range spec.Bundles() {
		_, err := a.Fetch(f.ctx(), bundle)
		must(f.t, err)
	}
	return append(spec.Bundles(), apps[0].Digest)
}

func TestAnAgentIsRefusedAnotherClustersSpecAndBundle(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Unstarted: true, Files: files{
		"appsets/own.yaml": `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: own}
spec:
  generators: [{clusters: {}}]
  template:
    metadata: {name: own}
    spec: {destination: {namespace: $NS}, source: {path: "apps/{{cluster}}"}}
`,
	}.with(configMapApp("east", "for east")).with(configMapApp("west", "for west"))})
	f.startPrincipals()
	east, west := f.joinBare("east"), f.joinBare("west")

	wests := west.content(f)
	if len(wests) < 2 {
		t.Fatalf("west has %v, want a bundle and a spec", wests)
	}
	for _, name := range wests {
		if blob, err := east.Fetch(f.ctx(), name); err == nil || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("east asked for west's %s and got %q, %v; want a refusal", name, blob, err)
		}
	}
	east.content(f)
}
