package render_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/webtest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const upstreamFiles = `
-- kustomization.yaml --
resources: [root.yaml]
-- root.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: root}}
-- base/kustomization.yaml --
resources: [cm.yaml]
configMapGenerator: [{name: made, literals: [a=b]}]
-- base/cm.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: base}, data: {version: one}}
-- overlay/kustomization.yaml --
namePrefix: overlay-
resources: [../base, "$SITE/org/repo/v1/asset.yaml"]
-- nested/kustomization.yaml --
namePrefix: nested-
resources: ["$REPO//overlay?ref=v1"]
-- component/kustomization.yaml --
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
commonAnnotations: {component: applied}
-- labels/kustomization.yaml --
resources: [labels.yaml]
-- labels/labels.yaml --
{apiVersion: builtin, kind: LabelTransformer, metadata: {name: l}, labels: {from: remote}, fieldSpecs: [{path: metadata/labels, create: true}]}
---
{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: own-patch.yaml, target: {kind: ConfigMap}}
`

const linkingFiles = `
-- bases/kustomization.yaml --
buildMetadata: [originAnnotations, transformerAnnotations]
resources:
  - $REPO
  - $REPO/base?version=v1&timeout=60&submodules=false
  - git::$REPO//nested?ref=main
components: ["$REPO//component"]
-- files/kustomization.yaml --
buildMetadata: [originAnnotations]
commonAnnotations: {source: "$SITE/org/repo/latest"}
resources: ["$SITE/org/repo/latest", "$SITE/top.yaml", "file://$DIR//base"]
patches: [{path: "$SITE/patch.yaml", target: {name: asset}}]
configMapGenerator: [{name: own, files: ["$SITE/conf/page.html", "other=$SITE/conf/page.html"], envs: ["$SITE/vars.env"]}]
-- plugins/kustomization.yaml --
resources: ["$SITE/top.yaml"]
generators: ["$SITE/generator.yaml"]
transformers:
  - $REPO//labels
  - '{apiVersion: builtin, kind: PatchTransformer, metadata: {name: inline}, path: "$SITE/patch.yaml", target: {name: top}}'
-- plugins/own-patch.yaml --
- {op: add, path: /immutable, value: true}
-- plain/kustomization.yaml --
resources: ["$SITE/top.yaml"]
-- edited/kustomization.yaml --
resources: ["$SITE/top.yaml"]
components: ["$REPO//component?ref=v1"]
patches: [{path: "$SITE/patch.yaml", target: {name: top}}]
-- chart/Chart.yaml --
{apiVersion: v2, name: chart, version: 1.0.0}
-- chart/templates/cm.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Values.name }}}}
`

// remoteWorld is a repo that links to a git server and a web server.
type remoteWorld struct {
	dir, caFile string
	fill        *strings.Replacer
	in          *inputs.Round
}

func newRemoteWorld(t *testing.T) *remoteWorld {
	upstream, own, site := gittest.New(t), gittest.New(t), webtest.New(t)
	server := upstream.ServeHTTPS("")
	w := &remoteWorld{dir: own.Dir, fill: strings.NewReplacer("$REPO", server.URL, "$SITE", site.URL, "$DIR", upstream.Dir)}
	upstream.Commit(bundletest.Files(w.fill.Replace(upstreamFiles)))
	upstream.Git("tag", "v1")
	upstream.Commit(map[string]string{"base/cm.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: base}, data: {version: two}}\n"})
	site.Redirect("/org/repo/latest", site.Put("/org/repo/v1/asset.yaml", object("v1", "ConfigMap", "name: asset")))
	site.Put("/top.yaml", object("v1", "ConfigMap", "name: top"))
	site.Put("/patch.yaml", "- {op: add, path: /data, value: {patched: remotely}}")
	site.Put("/conf/page.html", "<html>\r\n")
	site.Put("/vars.env", "A=1\n")
	site.Put("/values.yaml", "name: from-a-url")
	site.Put("/generator.yaml", "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: generated}, envs: ['"+site.URL+"/vars.env']}")

	var secrets []byte
	for name, data := range map[string]map[string]string{"site": site.Secrets()["site"], "git": server.Secret} {
		secret := gittest.RepositorySecret(name, data)
		secret.Kind = "Secret"
		encoded, err := yaml.Marshal(secret)
		if err != nil {
			t.Fatal(err)
		}
		secrets = fmt.Appendf(secrets, "---\n%s", encoded)
	}
	own.Write(bundletest.Files(w.fill.Replace(linkingFiles)))
	own.Write(map[string]string{"secrets.yaml": string(secrets), "ca.pem": site.CA + server.Secret["ca.crt"]})
	w.caFile = filepath.Join(own.Dir, "ca.pem")
	var err error
	if w.in, err = inputs.Offline(t.Context(), inputs.OfflineConfig{RepoDir: own.Dir, PluginsFile: filepath.Join(own.Dir, "secrets.yaml")}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.in.Close)
	return w
}

func (w *remoteWorld) request(t *testing.T, source string) render.Request {
	t.Helper()
	spec := &appspec.Spec{}
	spec.App.Metadata.Name = "web"
	spec.App.Spec = v1alpha1.AppSpec{Destination: v1alpha1.Destination{Namespace: "shop"}, Sources: bundletest.Sources(t, w.fill.Replace("[{"+source+"}]"))}
	packed, err := bundle.NewPacker().Begin(w.in).Pack(t.Context(), spec.App.Spec.Sources)
	if err != nil {
		t.Fatal(err)
	}
	spec.Sources = packed.Sources
	return render.Request{Spec: spec, Bundles: packed.Bundles}
}

func (w *remoteWorld) builtByKustomize(t *testing.T, dir string) map[string]any {
	t.Helper()
	command := exec.CommandContext(t.Context(), devtool.Kustomize.Require(t), "build", filepath.Join(w.dir, dir))
	var complaints strings.Builder
	command.Stderr, command.Env = &complaints, append(os.Environ(), "SSL_CERT_FILE="+w.caFile, "GIT_SSL_CAINFO="+w.caFile, "GIT_TERMINAL_PROMPT=0")
	output, err := command.Output()
	if err != nil {
		t.Fatalf("kustomize: %v: %s", err, &complaints)
	}
	parsed, err := manifest.Parse("output.yaml", output)
	if err != nil || len(parsed) == 0 {
		t.Fatalf("kustomize gave %q: %v", output, err)
	}
	objects := map[string]any{}
	for _, located := range parsed {
		objects[located.Object.GetName()] = located.Object.Object
	}
	return objects
}

func TestRemotesAreBuiltAsKustomizeBuildsThem(t *testing.T) {
	t.Parallel()
	w := newRemoteWorld(t)
	const options = `components: ["$REPO//component?ref=v1"], patches: [{path: "$SITE/patch.yaml", target: {name: top}}]`
	for source, dir := range map[string]string{
		"path: bases": "bases", "path: files": "files", "path: plugins": "plugins",
		"path: plain, kustomize: {" + options + "}":             "edited",
		"path: plain, kustomize: {edit: true, " + options + "}": "edited",
	} {
		got := map[string]any{}
		for _, object := range mustRender(t, w.request(t, source)).Objects {
			object.SetNamespace("")
			got[object.GetName()] = object.Object
		}
		if difference := cmp.Diff(w.builtByKustomize(t, dir), got); difference != "" {
			t.Errorf("%s (-kustomize +ours):\n%s", source, difference)
		}
	}
	wantKeys(t, mustRender(t, w.request(t, `path: chart, helm: {releaseName: web, valueFiles: ["$SITE/values.yaml"]}`)).Objects, "ConfigMap shop/from-a-url")
}
