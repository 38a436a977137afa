package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// timeBothWays fetches a path of the cluster east as JSON, directly and through the proxy in turn, and returns
// the median seconds of each. The direct client is the administrator's, so impersonation counts against the proxy.
func timeBothWays(b *testing.B, f *fleet, path string, compressed bool) (direct, proxied float64) {
	b.Helper()
	var clients []rest.Interface
	for _, config := range []*rest.Config{f.agent("east").Cluster.Config(), way{f: f, kubeconfig: f.kubeconfig()}.config()} {
		config.DisableCompression = !compressed
		clients = append(clients, kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient())
	}
	fetch := func(client rest.Interface) time.Duration {
		started := time.Now()
		body, err := client.Get().AbsPath(path).SetHeader("Accept", "application/json").Stream(b.Context())
		must(b, err)
		defer body.Close()
		_, err = io.Copy(io.Discard, body)
		must(b, err)
		return time.Since(started)
	}

	fetch(clients[0])
	fetch(clients[1])
	var times [2][]time.Duration
	for b.Loop() {
		for i, client := range clients {
			times[i] = append(times[i], fetch(client))
		}
	}
	b.ReportMetric(0, "ns/op")
	return medianOf(times[0]), medianOf(times[1])
}

// storeConfigMaps creates ConfigMaps named 0, 1 and so on, of text that does not compress well.
func (f *fleet) storeConfigMaps(count, size int) {
	f.t.Helper()
	must(f.t, f.agent("east").Cluster.EnsureNamespace(f.ctx(), f.ns))
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, size*3/4)
	for i := range count {
		_, _ = random.Read(noise)
		_, err := f.client("east").CoreV1().ConfigMaps(f.ns).Create(f.ctx(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)},
			Data:       map[string]string{"value": base64.StdEncoding.EncodeToString(noise)},
		}, metav1.CreateOptions{})
		must(f.t, err)
	}
}

func BenchmarkProxyGet(b *testing.B) {
	f := newFleet(b, setup{Unrelayed: true})
	f.storeConfigMaps(1, 1<<10)
	direct, proxied := timeBothWays(b, f, "/api/v1/namespaces/"+f.ns+"/configmaps/0", true)
	b.ReportMetric(direct*1e3, "direct-ms")
	b.ReportMetric(proxied*1e3, "proxied-ms")
	b.ReportMetric(proxied/direct, "x-direct")
}

func BenchmarkProxyLargeList(b *testing.B) {
	const mebibytes = 50
	f := newFleet(b, setup{Unrelayed: true, OwnClusters: true})
	f.storeConfigMaps(mebibytes*16, 64<<10)
	for _, encoding := range []string{"gzip", "identity"} {
		b.Run(encoding, func(b *testing.B) {
			direct, proxied := timeBothWays(b, f, "/api/v1/namespaces/"+f.ns+"/configmaps", encoding == "gzip")
			b.ReportMetric(mebibytes/direct, "direct-MiB/s")
			b.ReportMetric(mebibytes/proxied, "proxied-MiB/s")
			b.ReportMetric(100*direct/proxied, "%-of-direct")
		})
	}
}

// BenchmarkProxyUnderWatches times commits while 1,000 watches are open and one reader of an endless stream
// has stalled, against commits with neither. It reports what the watches cost in resident memory, and how
// that moved during the commits.
func BenchmarkProxyUnderWatches(b *testing.B) {
	const watches, idleCommits = 1000, 5
	f := newFleet(b, setup{Unrelayed: true, Controllers: true, Files: configMapApps("0", "app")})
	_, proxied := f.bothWays()
	proxied.startPod()
	f.waitApplied()
	commits := 0
	commit := func() time.Duration {
		commits++
		f.commit(configMapApp("app", fmt.Sprint(commits)))
		started := time.Now()
		f.waitValue("east", "app", fmt.Sprint(commits))
		return time.Since(started)
	}
	resident := func() (principal, agent float64) {
		const metric = "process_resident_memory_bytes"
		return f.metricOf(f.principal().Server, metric) / (1 << 20), f.metricOf(f.agent("east").Server, metric) / (1 << 20)
	}

	var idle, loaded []time.Duration
	for range idleCommits {
		idle = append(idle, commit())
	}
	principalIdle, agentIdle := resident()
	proxied.openWatches(b.Context(), watches)
	awaitLine(b, background(b, proxied.command("exec box -- yes")), "y")
	principalOpen, agentOpen := resident()
	for b.Loop() {
		loaded = append(loaded, commit())
	}
	principalEnd, agentEnd := resident()

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianOf(loaded)/medianOf(idle), "commit-x-idle")
	b.ReportMetric(principalOpen-principalIdle, "principal-watches-MiB")
	b.ReportMetric(agentOpen-agentIdle, "agent-watches-MiB")
	b.ReportMetric(principalEnd-principalOpen, "principal-growth-MiB")
	b.ReportMetric(agentEnd-agentOpen, "agent-growth-MiB")
}
