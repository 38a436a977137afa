package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/testkit/localfleet"
)

// way is one of two ways for the operator to reach the cluster east, with a namespace of its own.
type way struct {
	f                     *fleet
	kubeconfig, namespace string
}

// bothWays returns the direct way and the one through the proxy. The API server sees the same user on each.
func (f *fleet) bothWays() (direct, proxied way) {
	f.t.Helper()
	config, err := clientcmd.LoadFromFile(f.agent("east").Cluster.Kubeconfig)
	must(f.t, err)
	for _, user := range config.AuthInfos {
		user.Impersonate, user.ImpersonateGroups = localfleet.OperatorUser, []string{localfleet.OperatorGroup}
	}
	direct = way{f, filepath.Join(f.Dir, "direct.kubeconfig"), f.ns + "-a"}
	must(f.t, clientcmd.WriteToFile(*config, direct.kubeconfig))
	proxied = way{f, f.kubeconfig(), f.ns + "-b"}
	for _, w := range []way{direct, proxied} {
		must(f.t, f.agent("east").Cluster.EnsureNamespace(f.ctx(), w.namespace))
	}
	return direct, proxied
}

var quotedOrBare = regexp.MustCompile(`'[^']*'|\S+`)

// words splits a command line at spaces outside single quotes, and fills in $NS.
func (w way) words(line string) []string {
	words := quotedOrBare.FindAllString(strings.ReplaceAll(line, "$NS", w.namespace), -1)
	for i, word := range words {
		words[i] = strings.Trim(word, "'")
	}
	return words
}

func (w way) command(line string, env ...string) *exec.Cmd {
	command := w.f.kubectlCommand(w.kubeconfig, append([]string{"--namespace", w.namespace}, w.words(line)...)...)
	command.Env = append(command.Environ(), env...)
	return command
}

func (w way) kubectl(line string, env ...string) outcome {
	w.f.t.Helper()
	return run(w.f.t, w.command(line, env...))
}

// incidental matches what differs between two objects made alike: UIDs, times, ages and resource versions.
var incidental = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:.]+Z|(AGE|\b(\d+m)?\d+[sm])\b *|resourceVersion"?: ?"\d+"`)

func (w way) essence(o outcome) string {
	text := fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", o.Code, o.Stdout, o.Stderr)
	return incidental.ReplaceAllString(strings.ReplaceAll(text, w.namespace, "$NS"), "_")
}

// step is a kubectl command, with the exit code and a phrase that show that it did what it is there for.
type step struct {
	line, stdin string
	code        int
	phrase      string
}

func requireSame(t *testing.T, direct, proxied way, steps []step, env ...string) {
	t.Helper()
	for _, s := range steps {
		try := func(w way) string {
			command := w.command(s.line, env...)
			command.Stdin = strings.NewReader(s.stdin)
			return w.essence(run(t, command))
		}
		want, got := try(direct), try(proxied)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("kubectl %s (-direct +proxied):\n%s", s.line, diff)
		} else if err := contains(got, fmt.Sprintf("exit code %d\n", s.code), s.phrase); err != nil {
			t.Errorf("kubectl %s, either way: %v", s.line, err)
		}
	}
}

const idleDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
`

var (
	writingSteps = []step{
		{line: "create configmap one --from-literal value=1", phrase: "created"},
		{line: "create configmap one", code: 1, phrase: "already exists"},
		{line: "create configmap Not_A_Name", code: 1, phrase: "RFC 1123"},
		{line: "create secret generic key --from-literal value=1 -o yaml", phrase: "value: MQ=="},
		{line: "create configmap dry --dry-run=server -o json", phrase: `"uid"`},
		{line: "apply -f -", stdin: configMapManifest("two", "2"), phrase: "created"},
		{line: "apply -f -", stdin: configMapManifest("two", "2"), phrase: "unchanged"},
		{line: "apply -f - --validate=warn", stdin: configMapManifest("odd", "3") + "colour: red\n", phrase: `Warning: unknown field "colour"`},
		{line: "apply -f -", stdin: configMapManifest("odder", "3") + "colour: red\n", code: 1, phrase: "strict decoding error"},
		{line: "apply --server-side -f -", stdin: idleDeployment, phrase: "serverside-applied"},
		{line: "apply --server-side --field-manager other -f -", stdin: strings.Replace(idleDeployment, "web:1", "web:2", 1), code: 1, phrase: "conflict"},
		{line: "diff -f -", stdin: configMapManifest("two", "2")},
		{line: "replace -f -", stdin: configMapManifest("one", "replaced"), phrase: "replaced"},
		{line: `patch configmap one --type merge -p {"data":{"merge":"1"}}`, phrase: "patched"},
		{line: `patch configmap one --type json -p [{"op":"add","path":"/data/json","value":"1"}]`, phrase: "patched"},
		{line: `patch configmap one --type json -p [{"op":"remove","path":"/data/absent"}]`, code: 1, phrase: "invalid"},
		{line: `patch deployment web -p {"spec":{"minReadySeconds":1}}`, phrase: "patched"},
		{line: "label configmap one two tier=gold", phrase: "labeled"},
		{line: "scale deployment web --replicas 2", phrase: "scaled"},
		{line: "scale deployment web --current-replicas 9 --replicas 1", code: 1, phrase: "Expected replicas to be 9"},
	}
	readingSteps = []step{
		{line: "version", phrase: "Server Version"},
		{line: "api-resources --api-group apps", phrase: "statefulsets"},
		{line: "explain deployment.spec.replicas", phrase: "Number of desired pods"},
		{line: "explain configmap.data --output plaintext-openapiv2", phrase: "configuration data"},
		{line: "get deployments -o wide", phrase: "web:1"},
		// One manager at a time, since several are listed by the second in which each wrote.
		{line: "get secret key -o yaml --show-managed-fields", phrase: "kubectl-create"},
		{line: `get configmap one --show-managed-fields -o jsonpath={.metadata.managedFields[?(@.manager=="kubectl-patch")]}`, phrase: "kubectl-patch"},
		{line: "get configmaps -l tier=gold --chunk-size 1 -o name", phrase: "configmap/one\nconfigmap/two\n"},
		{line: "get secrets --all-namespaces --field-selector metadata.namespace=$NS", phrase: "Opaque"},
		{line: "get deployment web --subresource scale -o jsonpath={.spec.replicas}", phrase: "\n2\n"},
		{line: "get configmap absent", code: 1, phrase: "NotFound"},
		{line: "get pods --field-selector colour=red", code: 1, phrase: "BadRequest"},
		{line: "get toys", code: 1, phrase: `doesn't have a resource type "toys"`},
		{line: "get --raw /readyz", phrase: "ok"},
		{line: "get --raw /api/v1/namespaces/$NS/configmaps/two", phrase: `"value":"2"`},
		{line: "get --raw /api/v1/namespaces/$NS/configmaps?watch=1&timeoutSeconds=1&fieldSelector=metadata.name=two", phrase: `"ADDED"`},
		{line: "get --raw /nothing/here", code: 1, phrase: "NotFound"},
		{line: "describe configmap one", phrase: "tier=gold"},
		{line: "wait configmap/one --for jsonpath={.data.json}=1", phrase: "condition met"},
		{line: "auth whoami", phrase: localfleet.OperatorGroup},
		{line: "auth can-i delete nodes --all-namespaces", phrase: "yes"},
		{line: "auth can-i list pods --as viewer --as-group guests", code: 1, phrase: "no"},
		{line: "get pods --as viewer --as-group guests", code: 1, phrase: `User "viewer" cannot list`},
	}
	deletingSteps = []step{
		{line: "delete configmaps -l tier=gold", phrase: `"two" deleted`},
		{line: "delete configmap one", code: 1, phrase: "NotFound"},
		{line: "delete --raw /apis/apps/v1/namespaces/$NS/deployments?labelSelector=absent", phrase: "DeploymentList"},
	}
)

func TestKubectlThroughTheProxyIsKubectlDirect(t *testing.T) {
	t.Parallel()
	direct, proxied := newFleet(t, setup{}).bothWays()
	requireSame(t, direct, proxied, writingSteps)
	requireSame(t, direct, proxied, readingSteps)
	requireSame(t, direct, proxied, deletingSteps)
}
