package revocation

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const enforceRetry = 2 * time.Second

// Run waits for the agents, and keeps the hub's objects in line with the ledger until ctx ends.
func (l *Ledger) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { l.settle(ctx) })
	running.Go(func() { l.keepFile(ctx) })

	caches := l.config.Caches
	caches.Secrets.OnChange(func(name string) {
		if name == SecretName {
			// Enforcing may be busy, and the agents should not wait for that.
			stored, _, _ := l.cached()
			l.Add(stored)
		}
		if id, _ := grant.IDOf(name); name == SecretName || name == auth.SecretName || l.current.Load().revoked.has(id) {
			l.due.Raise()
		}
	})
	caches.Clusters.OnChange(func(name string) {
		if cluster, found := caches.Clusters.Get(name); found {
			l.notePin(cluster.Spec.Agent)
		}
	})
	wake.Retrying(ctx, l.due, enforceRetry, l.enforce, func(err error) {
		l.config.Log.WithError(err).Warn("Could not bring the hub in line with its revocations")
	})
}

func (l *Ledger) cached() (stored Set, authorityUID string, err error) {
	secret, found := l.config.Caches.Secrets.Get(SecretName)
	if !found {
		return nil, "", nil
	}
	stored, err = decode(secret)
	return stored, string(secret.Data[keyAuthority]), err
}

// notePin also takes in an agent that was revoked in its Cluster alone, by hand or by release 1.
func (l *Ledger) notePin(pinned v1alpha1.AgentIdentity) {
	if l.revived(pinned) {
		l.due.Raise()
	} else if pinned.Revoked && !l.HasAgent(pinned) {
		revoked := Set{}
		revoked.AddAgent(pinned)
		l.Add(revoked)
	}
}

func (l *Ledger) revived(pinned v1alpha1.AgentIdentity) bool {
	return !pinned.Revoked && l.HasAgent(pinned)
}

// enforce stores the ledger, and undoes what a backup has brought back.
func (l *Ledger) enforce(ctx context.Context) error {
	revoked, caches := l.current.Load().revoked, l.config.Caches
	stored, recordedUID, err := l.cached()
	// Until the agents have been heard, a replica that starts must still be able to tell that there was a restore.
	uid := ""
	if closed(l.start.settled) {
		uid = authorityUID(caches)
	}
	if err == nil && (!stored.Covers(revoked) || uid != "" && uid != recordedUID) {
		_, err = save(ctx, l.config.Hub, revoked, uid)
	}

	grants := grant.NewStore(l.config.Hub)
	for id := range revoked {
		if _, recorded := caches.Secrets.Get(grant.SecretName(id)); recorded {
			err = errors.Join(err, grants.Delete(ctx, id))
		}
	}
	for _, cluster := range caches.Clusters.List() {
		if !l.revived(cluster.Spec.Agent) {
			continue
		}
		err = errors.Join(err, l.config.Hub.EditCluster(ctx, cluster.Name, func(spec *v1alpha1.ClusterSpec) error {
			if l.revived(spec.Agent) {
				spec.Agent.Revoked, spec.Agent.NextKey = true, ""
			}
			return nil
		}))
	}
	return err
}

func (l *Ledger) keepFile(ctx context.Context) {
	for l.config.Dir != "" {
		revoked, changed := l.Watch()
		_, keysChanged := l.config.Authority.Watch()
		if len(revoked) > 0 {
			if err := l.writeFile(); err != nil {
				l.config.Log.WithError(err).Warn("Could not keep a copy of the revocations in the cache")
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-keysChanged:
		}
	}
}

func (l *Ledger) writeFile() error {
	current, err := l.Seal()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(l.config.Dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(l.config.Dir, fileName), []byte(current.Sealed), 0o600)
}
