package replica

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/hubward/hubward/internal/data/digest"
)

// Each replica announces itself in a Lease of its own, whose holder is its address.
const (
	labelReplica = "hubward.io/replica"
	renewEvery   = 20 * time.Second
	// expireAfter is long, since a dead replica's Lease costs the others only a failed dial now and then.
	expireAfter    = 5 * time.Minute
	departingGrace = 2 * time.Second
)

func (p *Peers) leaseName() string { return "hubward-replica-" + digest.Of([]byte(p.Address)).Short() }

// announce keeps this replica's Lease until ctx ends, and clears away those of replicas that died.
func (p *Peers) announce(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// It fails only by the end of ctx.
		_ = wait.PollUntilContextCancel(ctx, retryPeriod, true, func(ctx context.Context) (bool, error) {
			err := p.renew(ctx)
			if err != nil && ctx.Err() == nil {
				p.Log.WithError(err).Warn("Cannot announce this replica")
			}
			return err == nil, nil
		})
		p.deleteExpired(ctx)
	}, renewEvery)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), departingGrace)
	defer cancel()
	if err := p.leaseClient().Delete(ctx, p.leaseName(), metav1.DeleteOptions{}); err != nil {
		p.Log.WithError(err).Debug("Left this replica's Lease to expire")
	}
}

func (p *Peers) deleteExpired(ctx context.Context) {
	for _, lease := range p.leases.List() {
		if renewed := lease.Spec.RenewTime; renewed == nil || time.Since(renewed.Time) > expireAfter {
			// Another replica may get there first, and the next round tries again.
			_ = p.leaseClient().Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion))
		}
	}
}

func (p *Peers) leaseClient() coordinationclient.LeaseInterface {
	return p.Hub.Kube.CoordinationV1().Leases(p.Hub.Namespace)
}

func (p *Peers) renew(ctx context.Context) error {
	leases := p.leaseClient()
	spec := coordinationv1.LeaseSpec{
		HolderIdentity: &p.Address, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(expireAfter / time.Second)),
	}
	lease, err := leases.Get(ctx, p.leaseName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		meta := metav1.ObjectMeta{Name: p.leaseName(), Labels: map[string]string{labelReplica: "true"}}
		_, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
		return err
	} else if err != nil {
		return err
	}
	lease.Spec = spec
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	return err
}

// addresses returns where the other replicas say they are.
func (p *Peers) addresses() map[string]bool {
	addresses := map[string]bool{}
	for _, lease := range p.leases.List() {
		if holder := lease.Spec.HolderIdentity; holder != nil && *holder != p.Address {
			addresses[*holder] = true
		}
	}
	return addresses
}
