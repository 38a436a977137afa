package e2e

import (
	"encoding/base64"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/sopstest"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// plainMarker stands for the password of the guide.
const plainMarker = "plain-text-marker"

// vault is a chart that puts a password where no mask would look. West gets a change only once a person says so.
var vault = files{
	"appsets/vault.yaml": `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: vault}
spec:
  generators: [{clusters: {}}]
  rollout: {waves: [{name: first, selector: {matchLabels: {cluster: east}}}, {name: rest, approval: manual}]}
  template:
    metadata: {name: vault}
    spec:
      destination: {namespace: $NS}
      source: {path: vault, helm: {valueFiles: [secrets.yaml]}}
`,
	"vault/Chart.yaml":         "{apiVersion: v2, name: vault, version: 1.0.0}",
	"vault/secrets.yaml":       "word: none",
	"vault/templates/all.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: vault}, data: {value: "{{ .Values.word }}", coded: "{{ b64enc .Values.word }}"}}`,
}

func (g *guide) key(file string) sopstest.Key {
	path := filepath.Join(g.home, file)
	return sopstest.Key{Recipient: strings.TrimSpace(run(g.t, exec.CommandContext(g.ctx(), filepath.Join(g.home, "age-keygen"), "-y", path)).ok())}
}

func TestTheGuideKeepsASecretInGitThatTheHubNeverSees(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("one", "shop", "other").with(vault)})
	f.waitApplied("east")
	agents := f.Namespace
	g := f.follow("docs/secrets.md", strings.NewReplacer("-n hubward ", "-n "+agents+" ", "change-me", plainMarker))
	v := f.visitor()
	v.signedIn(f.kubeconfig())
	g.next("age-keygen")
	g.next("create secret")
	g.next(".sops.yaml")
	g.next("sops encrypt")
	first := g.key("fleet.agekey")
	password := func(cluster string) string {
		return f.direct(cluster, "get", "secret", "db", "-o", "jsonpath={.data.password} {.metadata.resourceVersion}").Stdout
	}
	coded := base64.StdEncoding.EncodeToString([]byte(plainMarker))
	wait.For(t, "the password", func() error { return contains(password("east"), coded) })
	applied := password("east")
	f.kubectl("east", "-n", agents, "get", "secret", "hubward-sops").exits(1, "never serves")

	t.Log("West has no key, which is known of a file that its wave keeps from it too.")
	f.commit(files{"vault/secrets.yaml": first.Encrypt(t, "secrets.yaml", "word: "+plainMarker)})
	f.waitValue("east", "vault", plainMarker)
	f.waitOutput([]string{"status"}, "apps/shop/db.sops.yaml cannot be decrypted on west\n", "vault/secrets.yaml cannot be decrypted on west\n")
	f.waitTrouble("west", "shop", "hubward-sops does not exist")
	f.waitMetric(f.principal().Server, "hubward_clusters_missing_keys", 1)
	f.hubward("recipients").exits(0, first.Recipient+"  east", "no key in Secret hubward-sops")
	must(t, contains(g.next("hubward recipients"), first.Recipient+"\n"))

	t.Log("Nothing that the hub has or shows has the plain text.")
	seen := map[string]string{}
	object := func(name string) string {
		return "/clusters/east/object?" + url.Values{"version": {"v1"}, "resource": {"configmaps"}, "namespace": {f.ns}, "name": {name}}.Encode()
	}
	v.get(object("vault")).is(http.StatusOK, `"uid"`, `"withheld"`)
	v.get(object("other")+"&app=other").is(http.StatusOK, "value: one")
	look := func(when string) {
		for _, route := range []string{
			"/fleet?apps=true", "/grid", "/rollouts", "/clusters/east", object("vault"), object("vault") + "&app=vault", object("vault") + "&app=other",
			"/clusters/east/apps/vault", "/clusters/east/apps/vault/values", "/clusters/east/apps/vault/objects", "/clusters/east/apps/shop/objects",
		} {
			answer := v.get(route)
			answer.is(http.StatusOK)
			seen[when+route] = answer.body
		}
		seen[when+"the hub's objects"] = f.onHub("get", "clusters.hubward.io,appsetstates,events,configmaps", "-o=json").ok()
	}
	look("healthy: ")
	for why, template := range map[string]string{
		"error's text is withheld":  `{{ fail (print "cannot use " .Values.word " or " (b64enc .Values.word)) }}`,
		"metadata.labels (Invalid)": `{apiVersion: v1, kind: ConfigMap, metadata: {name: vault, labels: {a: "cannot use {{ .Values.word }}"}}}`,
	} {
		f.commit(files{"vault/templates/all.yaml": template})
		f.waitTrouble("east", why, "hubward-agent-withheld")
		look(why + ": ")
	}
	wait.For(t, "the full texts on the cluster", func() error {
		texts := f.direct("east", "-n", agents, "get", "secret", "hubward-agent-withheld", "-o", `go-template={{index .data "vault" | base64decode}}`)
		return contains(texts.Stdout, "cannot use "+plainMarker+" or "+coded, `Invalid value: "cannot use `+plainMarker)
	})
	f.commit(files{"vault/templates/all.yaml": vault["vault/templates/all.yaml"], "vault/secrets.yaml": first.Encrypt(t, "secrets.yaml", "word: "+plainMarker+"-2")})
	seen["diff"] = f.hubward("diff", "HEAD~3").Stdout
	must(t, contains(seen["diff"], "vault/secrets.yaml"))
	f.waitValue("east", "vault", plainMarker+"-2")

	t.Log("A rotation changes no object, and a key that arrives needs no restart.")
	g.next("next.agekey")
	g.next("sops updatekeys")
	f.waitApplied("east")
	g.next("delete secret")
	next := g.key("next.agekey")
	f.waitOutput([]string{"recipients", "--cluster", "east"}, "CLUSTERS\n"+next.Recipient+"  east\n")
	if now := password("east"); now != applied || len(g.blocks) > 0 {
		t.Errorf("the Secret was %s and is %s, and the guide has %d more steps", applied, now, len(g.blocks))
	}
	f.direct("west", "-n", agents, "create", "secret", "generic", "hubward-sops", "--from-file", filepath.Join(g.home, "next.agekey")).ok()
	wait.For(t, "the password on west", func() error { return contains(password("west"), coded) })
	f.waitOutput([]string{"status"}, "vault/secrets.yaml cannot be decrypted on east, west\n")

	t.Log("West's owner bars the proxy from Secrets.")
	f.kubectl("west", "get", "secret", "db").ok()
	must(t, f.agent("west").Stop())
	f.agent("west").Args = append(f.agent("west").Args, "--proxy-secrets=false")
	f.startAgent("west")
	wait.For(t, "the bar", func() error {
		return contains(f.kubectl("west", "get", "secrets", "--all-namespaces").Stderr, "barred from Secrets")
	})
	f.kubectl("west", "get", "configmap", "shop").ok()

	for where, text := range f.kept(seen) {
		for _, form := range []string{plainMarker, coded[:20], "AGE-SECRET-KEY"} {
			if strings.Contains(text, form) {
				t.Errorf("%s has %s:\n%.2000s", where, form, text)
			}
		}
	}
}

// kept adds to some texts the hub's Secrets and cache directory, and the logs and metrics of both sides.
func (f *fleet) kept(texts map[string]string) map[string]string {
	for _, server := range []localfleet.Server{f.principal().Server, f.agent("east").Server, f.agent("west").Server} {
		metrics, err := server.Metrics(f.ctx())
		must(f.t, err)
		texts["the log and metrics of "+server.Name] = server.Log() + metrics
	}
	secrets, err := f.Hub.Client.CoreV1().Secrets(f.Namespace).List(f.ctx(), metav1.ListOptions{})
	must(f.t, err)
	for _, secret := range secrets.Items {
		for key, data := range secret.Data {
			texts["Secret "+secret.Name+" "+key] = unpacked(data)
		}
	}
	cache := os.DirFS(f.principal().CacheDir)
	must(f.t, fs.WalkDir(cache, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := fs.ReadFile(cache, path) // A file may be replaced meanwhile.
			texts["the cached "+path] = unpacked(data)
		}
		return err
	}))
	return texts
}

// unpacked returns stored data as text, whether or not it is compressed.
func unpacked(data []byte) string {
	decoder, _ := zstd.NewReader(nil) // It fails only for bad options.
	defer decoder.Close()
	plain, _ := decoder.DecodeAll(data, nil)
	return string(data) + string(plain)
}
