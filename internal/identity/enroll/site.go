package enroll

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	uidBytes = 64
	// twinRefresh is the least time between two writes that say a twin is still there.
	twinRefresh = limit.TwinTime / 4
	// probation is how long the tunnels of an agent that declares no cluster wait for its hello to give it away.
	probation = 2 * time.Second
	// probationRounds outlasts the delay after which an agent dials its stream again.
	probationRounds = 4
)

// site is the cluster that an agent says it is on. It tells a slip from an intention, and is no proof: whoever has
// an agent's key can also name its cluster.
type site struct {
	uid string
	// declared is false for an agent of level 1, which names its cluster only in its hello.
	declared bool
}

func declaredSite(ctx context.Context) site {
	if values := metadata.ValueFromIncomingContext(ctx, auth.ClusterUIDKey); len(values) > 0 {
		return site{limit.Clip(values[0], uidBytes), true}
	}
	return site{}
}

// checkSameCluster says why a join from a site cannot be taken for the return of the cluster that holds a name.
// Where the two cannot be compared, a certificate that was issued for the name will do.
func checkSameCluster(name string, pinned v1alpha1.AgentIdentity, from site, hasCertificate bool) error {
	var reason string
	switch {
	case pinned.ClusterUID == "" && hasCertificate, pinned.ClusterUID != "" && pinned.ClusterUID == from.uid:
		return nil
	case pinned.ClusterUID == "":
		reason = "the hub has no record of which cluster that was"
	case !from.declared:
		reason = "this agent is too old to show that it is on that cluster"
	case from.uid == "":
		reason = "this agent may not get the namespace kube-system, to show that it is on that cluster"
	default:
		reason = "this is another cluster"
	}
	return refuseToken("cluster %q has already joined, and %s; if this one is to take its name and apps, use a token from `hubward cluster join-token %s --replace`",
		name, reason, name)
}

func (s *Service) showsCertificateOf(ctx context.Context, name string) bool {
	agent, err := identify(ctx)
	if err == nil {
		_, err = s.config.Authority.Keyring().VerifyAgent(agent.Certificate)
	}
	return err == nil && agent.name == name
}

func (s *Service) cachedPin(name string) v1alpha1.AgentIdentity {
	if cluster, found := s.config.Caches.Clusters.Get(name); found {
		return cluster.Spec.Agent
	}
	return v1alpha1.AgentIdentity{}
}

// checkSite holds an agent to the cluster that it joined from or, if that is not on record, first connected from.
func (s *Service) checkSite(ctx context.Context, agent *caller, pinned v1alpha1.AgentIdentity) error {
	from := agent.site
	if pinned.ClusterUID == from.uid {
		return nil
	}
	if twin := pinned.Twin; twin == nil || time.Since(twin.Seen.Time) > twinRefresh || !from.declared && !twin.Undeclared {
		ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
		defer cancel()
		err := s.config.Hub.EditCluster(ctx, agent.name, func(spec *v1alpha1.ClusterSpec) error {
			if spec.Agent.JoinKey == pinned.JoinKey {
				noteSite(&spec.Agent, from)
				pinned = spec.Agent
			}
			return nil
		})
		// Joined agents must be able to connect while the management cluster is down.
		if err != nil {
			s.config.Log.WithError(err).WithField("cluster", agent.name).Warn("Could not record which cluster an agent is on")
		}
		if pinned.ClusterUID == "" || pinned.ClusterUID == from.uid {
			return nil
		}
		s.config.Log.WithField("cluster", agent.name).Error(conflict(agent, pinned))
	}
	return refuseAgent("%s", conflict(agent, pinned))
}

func conflict(twin *caller, pinned v1alpha1.AgentIdentity) string {
	pinned.Twin = &v1alpha1.Twin{ClusterUID: twin.site.uid}
	return pinned.Conflict(twin.name)
}

func noteSite(pinned *v1alpha1.AgentIdentity, from site) {
	switch pinned.ClusterUID {
	case "", from.uid:
		pinned.ClusterUID = from.uid
	default:
		undeclared := !from.declared || pinned.Twin != nil && pinned.Twin.Undeclared
		pinned.Twin = &v1alpha1.Twin{ClusterUID: from.uid, Seen: metav1.Now(), Undeclared: undeclared}
	}
}

// VouchForHello holds the agent behind an admitted stream to the cluster that its hello names.
func (s *Service) VouchForHello(ctx context.Context, clusterUID string) error {
	agent, err := identify(ctx)
	if err != nil || agent.site.declared {
		return err
	}
	agent.site.uid = limit.Clip(clusterUID, uidBytes)
	pinned, err := s.admitted(ctx, agent, *agent.AdmittedAs.Load())
	if err == nil {
		err = s.checkSite(ctx, agent, pinned)
	}
	return answer(err)
}

// VouchForTunnels says why the agent behind an admitted stream may not serve the proxy. One that declares no cluster
// may once the real agent is connected, if no twin that could be taken for it has shown up meanwhile.
func (s *Service) VouchForTunnels(ctx context.Context) error {
	if declaredSite(ctx).declared {
		return nil
	}
	name := auth.AgentName(ctx)
	for round := range probationRounds {
		if err := s.checkNoUndeclaredTwin(name); err != nil {
			return err
		}
		if round > 0 && s.config.Connected(name) {
			return nil
		}
		if !wake.Pause(ctx, probation) {
			return ctx.Err()
		}
	}
	return s.checkUndeclared(name)
}

// checkUndeclared says why a call that declares no cluster may be a twin's.
func (s *Service) checkUndeclared(name string) error {
	if err := s.checkNoUndeclaredTwin(name); err != nil || s.config.Connected(name) {
		return err
	}
	return status.Errorf(codes.Unavailable, "this agent has yet to show, by connecting, that it is on cluster %q", name)
}

func (s *Service) checkNoUndeclaredTwin(name string) error {
	if pinned := s.cachedPin(name); pinned.Twin != nil && pinned.Twin.Undeclared {
		return status.Errorf(codes.Unavailable, "this agent is too old to show which cluster it is on, and %s", pinned.Conflict(name))
	}
	return nil
}

// forgetTwins pauses first, which gives a twin time to come back to a principal that was away.
func (s *Service) forgetTwins(ctx context.Context) {
	gone := func(twin *v1alpha1.Twin) bool { return twin != nil && time.Since(twin.Seen.Time) > limit.TwinTime }
	for wake.Pause(ctx, twinRefresh) {
		for _, cluster := range s.config.Caches.Clusters.List() {
			if !gone(cluster.Spec.Agent.Twin) {
				continue
			}
			// The next round tries again.
			_ = s.config.Hub.EditCluster(ctx, cluster.Name, func(spec *v1alpha1.ClusterSpec) error {
				if gone(spec.Agent.Twin) {
					spec.Agent.Twin = nil
				}
				return nil
			})
		}
	}
}
