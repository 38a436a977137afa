package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/promtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
)

// monitoring is a real Prometheus that the checks of a test's waves can ask. Set gives it series.
type monitoring struct {
	*promtest.Server
	namespace string
}

// newMonitoring comes before newFleet, whose AgentFlags need agentFlag. Then fleet.expose makes its Service.
func newMonitoring(t testing.TB) monitoring {
	t.Helper()
	return monitoring{promtest.New(t), testcluster.UniqueName(t) + "-mon"}
}

func (m monitoring) service() string { return fmt.Sprintf("%s/prometheus:%d", m.namespace, m.Port) }

func (m monitoring) agentFlag() string { return "--check-services=" + m.service() }

// check writes one of a wave's checks. The bounds are such as "max: 1".
func (m monitoring) check(name, query, bounds string) string {
	return fmt.Sprintf("{name: %s, prometheus: {service: %q, query: %q}, %s}", name, m.service(), query, bounds)
}

// expose makes a Prometheus that of some clusters, or of all. The API server takes no endpoint on loopback, but does take a name for it.
func (f *fleet) expose(m monitoring, clusters ...string) {
	f.t.Helper()
	for _, cluster := range f.orAll(clusters) {
		must(f.t, f.agent(cluster).Cluster.EnsureNamespace(f.ctx(), m.namespace))
		_, err := f.client(cluster).CoreV1().Services(m.namespace).Create(f.ctx(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: "prometheus"}, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: loopback.Host},
		}, metav1.CreateOptions{})
		must(f.t, err)
	}
}
