package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// HubConfig says what to examine on the management cluster.
type HubConfig struct {
	Hub *hub.Client
	// Cluster is the one cluster to examine. If it is empty, every one that is not connected is.
	Cluster string
	// Address overrides the address that the principal has published.
	Address string
	// ServiceAccount is whose RBAC is judged, if it exists; else the caller's is.
	ServiceAccount string
}

// Hub examines the principal, and the hub's records of its clusters.
func Hub(ctx context.Context, config HubConfig) *Report {
	report := new(Report)
	if keyring, err := auth.LoadKeyring(ctx, config.Hub); err != nil {
		report.add(Certificate, Failed, "%v", err)
	} else {
		address := cmp.Or(config.Address, keyring.Address)
		answers := report.reached(agentidentity.ProbePrincipal(ctx, address, auth.Fingerprints(keyring.Authorities())), Failed)
		if answers && config.Cluster == "" && keyring.Provider.Issuer != "" {
			report.examineSSO(ctx, keyring, address)
		}
		if keyring.Rotating() {
			report.add(Certificate, Warning, "a rotation is under way: see `hubward authority status`")
		}
	}
	report.examineRBAC(ctx, config.Hub.Kube, config.Hub.Namespace, config.ServiceAccount, principalPermissions(config.Hub.Namespace))
	if config.Cluster == "" {
		report.examineRepos(ctx, config.Hub)
	}
	report.examineClusters(ctx, config)
	return report
}

func (r *Report) examineClusters(ctx context.Context, config HubConfig) {
	clusters, err := config.Hub.Clusters.List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		r.add(Name, Failed, "Hubward's CRDs are not installed on this cluster")
		return
	} else if err != nil {
		r.add(Name, Failed, "listing clusters: %v", err)
		return
	}
	tokens, err := grant.NewStore(config.Hub).List(ctx)
	if err != nil {
		r.add(Token, Failed, "%v", err)
	}

	if config.Cluster != "" {
		at := slices.IndexFunc(clusters.Items, func(cluster v1alpha1.Cluster) bool { return cluster.Name == config.Cluster })
		if at < 0 {
			r.add(Name, Failed, "cluster %q is not in the cluster map, and has not joined", config.Cluster)
			return
		}
		r.add(Name, OK, "the hub knows cluster %q", config.Cluster)
		r.examineCluster(&clusters.Items[at], tokens, Failed)
		return
	}
	connected := 0
	for _, cluster := range clusters.Items {
		if cluster.Status.Connection == v1alpha1.ConnectionConnected && !cluster.Spec.Agent.Revoked && cluster.Spec.Agent.Twin == nil {
			connected++
		} else {
			r.examineCluster(&cluster, tokens, Warning)
		}
	}
	if connected == len(clusters.Items) {
		r.add(Connection, OK, "every cluster is connected (%d)", connected)
	}
}

func (r *Report) examineCluster(cluster *v1alpha1.Cluster, tokens []*grant.Grant, ifBad Verdict) {
	name, agent := cluster.Name, cluster.Spec.Agent
	switch {
	case agent.Revoked:
		r.add(Certificate, ifBad, "%s was revoked; %s", name, tokenAdvice(name, tokens))
	case agent.Key == "":
		r.add(Token, ifBad, "%s has not joined; %s", name, tokenAdvice(name, tokens))
	case agent.Expires != nil && time.Now().After(agent.Expires.Time):
		r.add(Certificate, ifBad, "the certificate of %s expired at %s; %s", name, formatTime(agent.Expires.Time), tokenAdvice(name, tokens))
	case agent.Twin != nil:
		r.add(Name, ifBad, "%s", agent.Conflict(name))
	case cluster.Status.Connection != v1alpha1.ConnectionConnected:
		r.add(Connection, ifBad, "%s has joined but is not connected: run `hubward doctor` with that cluster's kubeconfig, and read its agent's log", name)
	case cluster.Status.Message != "":
		r.add(Connection, Warning, "%s is connected, but: %s", name, cluster.Status.Message)
	default:
		r.add(Connection, OK, "%s is connected", name)
	}
}

func tokenAdvice(name string, tokens []*grant.Grant) string {
	for _, token := range slices.Backward(tokens) {
		if token.Kind != auth.JoinToken || token.Reusable || token.Subject != name {
			continue
		}
		if time.Now().After(token.Expires) {
			return "its token expired unused at " + formatTime(token.Expires)
		}
		return "its token is unused, and good until " + formatTime(token.Expires) + ": run `hubward doctor --token-file FILE` with that cluster's kubeconfig"
	}
	return "`hubward cluster join-token " + name + "` makes a token for it"
}
