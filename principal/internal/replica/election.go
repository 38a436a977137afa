// Package replica lets several principals act as one: it elects the leader, finds the other replicas, and
// carries reports, tunnels and webhooks between them.
package replica

import (
	"context"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/hubward/hubward/internal/kube/hub"
)

// Agents and kubectl do not depend on the leader, so a lost one delays only new commits, by leaseDuration.
const (
	leaseName     = "hubward-leader"
	leaseDuration = 10 * time.Second
	renewDeadline = 7 * time.Second
	retryPeriod   = time.Second
)

// Campaign calls lead for each term that this replica holds the Lease, until ctx ends. A replica that
// restarts under the same identity takes its Lease back at once.
func Campaign(ctx context.Context, client *hub.Client, identity string, log logrus.FieldLogger, lead func(context.Context)) error {
	var term sync.Mutex
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: client.Namespace, Name: leaseName},
				Client:     client.Kube.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
			},
			LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
			// Safe though the term may still be winding down: a release is written only over the one it follows.
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(ctx context.Context) {
					term.Lock()
					defer term.Unlock()
					log.Info("Leading")
					lead(ctx)
					log.Info("No longer leading")
				},
				OnStoppedLeading: func() {},
			},
		})
		if err != nil {
			return err
		}
		elector.Run(ctx)
	}
	// The elector does not wait for the term that it started.
	term.Lock()
	defer term.Unlock()
	return nil
}
