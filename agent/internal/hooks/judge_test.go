package hooks

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// hookOf reads "apiVersion Kind", and the members of its manifest.
func hookOf(t *testing.T, subject, members string) (*Execution, *unstructured.Unstructured) {
	t.Helper()
	version, kind, _ := strings.Cut(subject, " ")
	encoded, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s}", version, kind, members))
	if err != nil {
		t.Fatal(err)
	}
	e := &Execution{}
	e.Manifest = encoded
	object, err := e.Decode()
	if err != nil {
		t.Fatal(err)
	}
	e.Group, e.Kind = object.GroupVersionKind().Group, kind
	return e, object
}

func TestWhenAHookHasEnded(t *testing.T) {
	const (
		helm, argo = "helm.sh/hook: pre-install", "argocd.argoproj.io/hook: PreSync"
		toy, kite  = "toys.test/v1 Toy", "toys.test/v1 Kite"
		secret     = "external-secrets.io/v1 ExternalSecret"
		workflow   = "argoproj.io/v1alpha1 Workflow"
		unready    = `status: {conditions: [{type: Ready, status: "False"}]}`
		crashing   = "status: {phase: Running, containerStatuses: [{name: c, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}}]}"
		ready      = `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`
		install    = render.PreInstall
	)
	cache := live.NewCache(live.Config{})
	cache.JudgeBy([]v1alpha1.HealthRule{{Group: "toys.test", Kind: "Kite", Degraded: "status.phase == 'Crashed'", Healthy: "status.phase == 'Running'"}})
	for _, c := range []struct {
		subject, tool string
		phase         render.Phase
		members       string
		// first is the outcome at the hook's start, and later that after limit.HookPatience.
		first, later Outcome
	}{
		{"v1 ServiceAccount", argo, install, "", Succeeded, Succeeded},
		{"v1 PersistentVolumeClaim", helm, install, "", Succeeded, Succeeded},
		{"v1 PersistentVolumeClaim", argo, install, "", Awaited, Awaited},
		{"v1 Service", helm, install, "spec: {type: LoadBalancer}", Succeeded, Succeeded},
		{"apps/v1 Deployment", helm, install, "", Awaited, Left},
		{"apps/v1 Deployment", helm, render.PreDelete, "", Awaited, Left},
		{"apps/v1 Deployment", argo, install, "", Awaited, Awaited},
		{"apps/v1 Deployment", argo, install, "status: {conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}", Failing, Failing},
		{"apiextensions.k8s.io/v1 CustomResourceDefinition", helm, install, "", Awaited, Awaited},

		{secret, helm, install, "", Awaited, Left},
		{secret, helm, render.PreUpgrade, unready, Awaited, Left},
		{secret, helm, render.PostUpgrade, unready, Awaited, Failing},
		{secret, argo, install, unready, Awaited, Failing},
		{secret, argo, install, ready, Succeeded, Succeeded},

		{workflow, helm, install, "", Awaited, Left},
		{workflow, helm, render.PreUpgrade, "", Awaited, Awaited},
		{workflow, argo, install, "", Awaited, Awaited},
		{workflow, helm, install, "status: {phase: Running}", Awaited, Awaited},
		{workflow, helm, install, "status: {phase: Error}", Failed, Failed},
		{"tekton.dev/v1 TaskRun", helm, install, `status: {conditions: [{type: Succeeded, status: "False"}]}`, Failed, Failed},

		{toy, argo, install, "", Awaited, Succeeded},
		{toy, argo, install, "status: {phase: Running}", Awaited, Left},
		{toy, helm, install, ready, Succeeded, Succeeded},
		{toy, helm, install, "status: {phase: Failed}", Failed, Failed},
		{toy, helm, install, `status: {conditions: [{type: Succeeded, status: Unknown}]}`, Awaited, Awaited},
		{toy, helm, render.PreDelete, "status: {phase: InProgress}", Awaited, Awaited},
		{kite, helm, install, "", Awaited, Awaited},
		{kite, helm, install, "status: {phase: Crashed}", Failing, Failing},
		{kite, helm, install, "status: {phase: Running}", Succeeded, Succeeded},

		{"v1 Pod", helm, install, `status: {phase: Pending, conditions: [{type: PodScheduled, status: "False"}]}`, Awaited, Awaited},
		{"v1 Pod", helm, install, "spec: {restartPolicy: OnFailure}, " + crashing, Awaited, Failing},
		{"v1 Pod", helm, install, "spec: {restartPolicy: OnFailure}, " + ready, Awaited, Awaited},
		{"v1 Pod", helm, install, "spec: {restartPolicy: Never}, status: {phase: Failed}", Failed, Failed},
		{"v1 Pod", argo, install, "spec: {restartPolicy: Always}, " + ready, Succeeded, Succeeded},
	} {
		e, object := hookOf(t, c.subject, "metadata: {annotations: {"+c.tool+"}}, "+c.members)
		e.Phase.Name, e.DeletePolicies = c.phase, []render.DeletePolicy{render.HookSucceeded}
		seen := cache.Summarize(manifest.KeyOf(object), object)
		if first, later := e.Judge(seen, 0).Outcome, e.Judge(seen, limit.HookPatience).Outcome; first != c.first || later != c.later {
			t.Errorf("%+v comes to %d and then %d", c, first, later)
		}
	}
}

func TestTimeLimits(t *testing.T) {
	for _, c := range []struct {
		spec        string
		ofApp, want time.Duration
	}{
		{"activeDeadlineSeconds: 60", time.Minute, limit.HookTime},
		{"activeDeadlineSeconds: 7200", 0, 2 * time.Hour},
		{"activeDeadlineSeconds: 9000000000000000000", 0, time.Duration(1<<63 - 1).Truncate(time.Second)},
		{"timeout: 3h", 0, 3 * time.Hour},
		{"timeouts: {pipeline: 4h}", 0, 4 * time.Hour},
		{"timeout: soon", 5 * time.Hour, 5 * time.Hour},
	} {
		e, _ := hookOf(t, "toys.test/v1 Toy", "spec: {"+c.spec+"}")
		if got, err := e.TimeLimit(state.Policy{ProgressTimeout: &metav1.Duration{Duration: c.ofApp}}); got != c.want || err != nil {
			t.Errorf("%+v has %s: %v", c, got, err)
		}
	}
}
