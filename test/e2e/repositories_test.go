package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/testkit/charttest"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const webhookSecret = "MARKER-webhook"

func (f *fleet) registerRepository(name string, data map[string]string) {
	f.t.Helper()
	_, err := f.HubClient.Kube.CoreV1().Secrets(f.Namespace).Create(f.ctx(), gittest.RepositorySecret(name, data), metav1.CreateOptions{})
	must(f.t, err)
}

func (f *fleet) allowWebhooks() {
	f.t.Helper()
	f.onHub("create", "secret", "generic", "hubward-webhook", "--from-literal", "secret="+webhookSecret).ok()
}

// sendWebhook signs a push as GitHub does, and sends it until the principal takes it.
func (f *fleet) sendWebhook() {
	f.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", f.kubeconfig())
	must(f.t, err)
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(config))
	must(f.t, err)
	const body = `{"ref": "refs/heads/main"}`
	mac := hmac.New(sha256.New, []byte(webhookSecret))
	mac.Write([]byte(body))
	wait.For(f.t, "the webhook to be taken", func() error {
		request, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, "https://"+f.Address+"/webhook", strings.NewReader(body))
		must(f.t, err)
		request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return contains(response.Status, "200")
	})
}

func standaloneApp(name, source string) string {
	return fmt.Sprintf("---\n{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: %s}, spec: {destination: {name: east, namespace: $NS}, source: {%s}}}\n",
		name, source)
}

func TestPrivateReposAndChartsAreDeployedWithCredentialsFromTheHub(t *testing.T) {
	t.Parallel()
	other, repository, registry := gittest.New(t), charttest.NewRepository(t), charttest.NewRegistry(t)
	other.Commit(configMapApp("over-ssh", "first"))
	overSSH := other.ServeSSH()
	repository.Publish("web", "1.0.0", "indexed 1.0")
	registry.Publish("web", "1.0.0", "pushed 1.0")
	var control *gittest.Server
	f := newFleet(t, setup{
		Files: files{
			"appsets/apps.yaml": standaloneApp("over-ssh", fmt.Sprintf("repoURL: %q, path: apps/over-ssh", overSSH.URL)) +
				standaloneApp("indexed", fmt.Sprintf("repoURL: %q, chart: web, targetRevision: 1.x", repository.URL)) +
				standaloneApp("pushed", fmt.Sprintf("repoURL: %q, chart: web, targetRevision: 1.0.0", registry.URL)) +
				standaloneApp("umbrella", "path: umbrella") + standaloneApp("inflated", "path: inflated"),
			"inflated/kustomization.yaml": fmt.Sprintf("helmCharts: [{name: web, version: ^1, repo: %q, releaseName: inflated}]\n", registry.URL),
			"umbrella/Chart.yaml":         fmt.Sprintf("apiVersion: v2\nname: umbrella\nversion: 1.0.0\ndependencies: [{name: web, version: ^1, repository: %q}]\n", registry.URL),
		},
		Repo:           func(repo *gittest.Repo) string { control = repo.ServeHTTPS("MARKER-token"); return control.URL },
		PrincipalFlags: []string{"--poll-interval", "1h"},
		Unstarted:      true,
	})
	f.registerRepository("control", control.Secret)
	f.registerRepository("other", overSSH.Secret)
	f.registerRepository("registry", registry.Secret)
	f.allowWebhooks()
	f.start()
	f.waitValue("east", "over-ssh", "first")
	f.waitValue("east", "umbrella", "pushed 1.0")
	f.waitValue("east", "inflated", "pushed 1.0")
	pushed := f.waitValue("east", "pushed", "pushed 1.0")

	f.waitTrouble("east", "chart web of "+repository.URL)
	f.registerRepository("repository", repository.Secret)
	f.waitValue("east", "indexed", "indexed 1.0")

	other.Commit(configMapApp("over-ssh", "second"))
	repository.Publish("web", "1.1.0", "indexed 1.1")
	registry.Publish("web", "1.1.0", "pushed 1.1")
	f.commit(configMapApps("new", "added"))
	f.sendWebhook()
	f.waitValue("east", "added", "new")
	f.waitValue("east", "over-ssh", "second")
	f.waitValue("east", "indexed", "indexed 1.1")
	f.waitValue("east", "umbrella", "pushed 1.1")
	f.waitValue("east", "inflated", "pushed 1.1")
	f.requireUntouched("east", pushed)

	outputs := []string{f.onHub("get", "clusters,appsetstates", "--output", "yaml").ok()}
	for _, process := range f.Processes() {
		outputs = append(outputs, process.Log())
	}
	if shown := strings.Join(outputs, "\n"); strings.Contains(shown, "MARKER") {
		t.Errorf("a secret is in:\n%s", shown)
	}
}
