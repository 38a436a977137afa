package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestArgoCDsSecretsServeARangeOfTags(t *testing.T) {
	t.Parallel()
	other, github := gittest.New(t), gittest.NewGitHub(t)
	release := func(tag string) {
		other.Commit(configMapApp("ranged", tag))
		other.Git("tag", "-am", "A release", tag)
	}
	release("v1.2.0")
	release("v2.0.0")
	server := other.ServeHTTPS("MARKER-42-1")
	const unsupported = "https://127.0.0.1:1/org/cloud.git"
	f := newFleet(t, setup{
		Files: files{"appsets/apps.yaml": standaloneApp("ranged", fmt.Sprintf("repoURL: %q, path: apps/ranged, targetRevision: v1.*", server.URL)) +
			standaloneApp("cloud", fmt.Sprintf("repoURL: %q, path: web", unsupported))},
		PrincipalFlags: []string{"--poll-interval", "1h"},
		Unstarted:      true,
	})
	copySecret := func(kind, name string, data map[string]string) {
		_, err := f.HubClient.Kube.CoreV1().Secrets(f.Namespace).Create(f.ctx(), gittest.ArgoSecret(kind, name, data), metav1.CreateOptions{})
		must(t, err)
	}
	template := maps.Clone(github.Secret)
	template["url"] = strings.TrimSuffix(server.URL, "org/fleet.git") + "OR"
	copySecret("repo-creds", "github", template)
	copySecret("repository", "fleet", map[string]string{"url": server.URL, "type": "git", "project": "default"})
	copySecret("repository", "cloud", map[string]string{"url": unsupported, "useAzureWorkloadIdentity": "true"})
	f.onHub("create", "configmap", "argocd-tls-certs-cm", "--from-literal", "127.0.0.1="+server.Secret["ca.crt"]).ok()
	f.allowWebhooks()
	f.start()
	f.waitValue("east", "ranged", "v1.2.0")
	const refusal = "useAzureWorkloadIdentity in Secret cloud is not supported"
	f.waitTrouble("east", refusal)
	f.admin("doctor").exits(1, refusal)

	release("v1.10.0")
	f.sendWebhook()
	f.waitValue("east", "ranged", "v1.10.0")
	for _, process := range f.Processes() {
		if log := process.Log(); strings.Contains(log, "MARKER") {
			t.Errorf("a secret is in:\n%s", log)
		}
	}
}
