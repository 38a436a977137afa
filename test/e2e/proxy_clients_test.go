package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// config returns the way's client configuration, for protobuf and with no rate limit.
func (w way) config() *rest.Config {
	w.f.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", w.kubeconfig)
	must(w.f.t, err)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	return config
}

func (w way) client() kubernetes.Interface { return kubernetes.NewForConfigOrDie(w.config()) }

// metricSum adds up the samples of a Prometheus text page whose name and labels match.
func metricSum(page, pattern string) (sum float64) {
	for _, sample := range regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllStringSubmatch(page, -1) {
		value, _ := strconv.ParseFloat(sample[1], 64)
		sum += value
	}
	return sum
}

func (f *fleet) metricOf(server localfleet.Server, name string) float64 {
	f.t.Helper()
	value, err := f.metric(server, name)
	must(f.t, err)
	return value
}

func TestHelmWorksThroughTheProxy(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{})
	chart := t.TempDir()
	must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	for name, content := range (files{
		"Chart.yaml":               "apiVersion: v2\nname: note\nversion: 1.0.0\n",
		"templates/configmap.yaml": configMapManifest("note", "{{ .Values.text }}"),
	}) {
		must(t, os.WriteFile(filepath.Join(chart, name), []byte(content), 0o600))
	}
	helm := func(args ...string) outcome {
		command := exec.CommandContext(f.ctx(), devtool.Helm.Require(t), append(args, "--kubeconfig", f.kubeconfig(), "--namespace", f.ns)...)
		command.Env = append(command.Environ(), "HOME="+f.Dir)
		return run(t, command)
	}

	helm("install", "note", chart, "--set", "text=first", "--create-namespace", "--wait").ok()
	f.waitValue("east", "note", "first")
	helm("upgrade", "note", chart, "--set", "text=second").ok()
	f.waitValue("east", "note", "second")
	helm("list", "--all-namespaces").exits(0, f.ns, "note-1.0.0")
	helm("rollback", "note", "1").ok()
	f.waitValue("east", "note", "first")
	helm("uninstall", "note").ok()
	f.waitGone("east", "note")
}

func TestAnInformerFollowsTheClusterAcrossARestartOfItsAgent(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{})
	_, proxied := f.bothWays()
	source := cache.NewListWatchFromClient(proxied.client().CoreV1().RESTClient(), "configmaps", proxied.namespace, fields.Everything())
	informer := cache.NewSharedInformer(source, &corev1.ConfigMap{}, 0)
	go informer.RunWithContext(t.Context())

	create := func(name string) {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
		_, err := f.client("east").CoreV1().ConfigMaps(proxied.namespace).Create(f.ctx(), object, metav1.CreateOptions{})
		must(t, err)
	}
	waitSeen := func(name string) {
		wait.For(t, "the informer to see "+name, func() error { return contains(fmt.Sprint(informer.GetStore().ListKeys()), name) })
	}
	for _, name := range []string{"listed", "watched"} {
		create(name)
		waitSeen(name)
	}

	f.agent("east").Kill()
	create("missed")
	wait.For(t, "kubectl to say that the cluster is offline", func() error {
		return contains(proxied.kubectl("get configmaps").Stderr, `cluster "east" is offline`)
	})
	f.startAgent("east")
	waitSeen("missed")
}

// openWatches opens watches of a resource that nothing else on the cluster watches, until ctx ends.
func (w way) openWatches(ctx context.Context, count int) {
	w.f.t.Helper()
	templates := w.client().CoreV1().PodTemplates(w.namespace)
	for range count {
		_, err := templates.Watch(ctx, metav1.ListOptions{})
		must(w.f.t, err)
	}
}

func TestCancelledWatchesEndOnTheAPIServerAndACommitPassesAStalledReader(t *testing.T) {
	t.Parallel()
	const watches = 200
	f := newFleet(t, setup{Controllers: true, Files: configMapApps("before", "app")})
	_, proxied := f.bothWays()
	proxied.startPod()
	f.waitApplied()
	waitUpstream := func(want float64) {
		wait.For(t, fmt.Sprint("the API server to have ", want, " watches"), func() error {
			page, err := f.client("east").Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
			got := metricSum(string(page), `apiserver_longrunning_requests\{.*resource="podtemplates",scope="namespace".*\}`)
			if err == nil && got != want {
				err = fmt.Errorf("it has %v", got)
			}
			return err
		})
	}
	servers := []localfleet.Server{f.principal().Server, f.agent("east").Server}
	baseline := []float64{f.metricOf(servers[0], "go_goroutines"), f.metricOf(servers[1], "go_goroutines")}

	ctx, cancel := context.WithCancel(t.Context())
	proxied.openWatches(ctx, watches)
	waitUpstream(watches)
	awaitLine(t, background(t, proxied.command("exec box -- yes")), "y")
	f.commit(configMapApp("app", "after"))
	f.waitValue("east", "app", "after")
	proxied.kubectl("get pod box").ok()

	cancel()
	waitUpstream(0)
	for i, server := range servers {
		// A leak would be at least one goroutine for each watch. The margin is for the stalled session and the commit.
		wait.For(t, server.Name+"'s goroutines to end", func() error {
			if now := f.metricOf(server, "go_goroutines"); now > baseline[i]+watches/4 {
				return fmt.Errorf("it has %v, and had %v", now, baseline[i])
			}
			return nil
		})
	}
}
