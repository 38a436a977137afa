package rehearse

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func workload(t *testing.T, kind, spec, container, status string) *unstructured.Unstructured {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte("{apiVersion: apps/v1, kind: " + kind + ", status: {" + status + "}, spec: {template: {spec: {containers: [{" + container + "}]}}, " + spec + "}}"))
	object := &unstructured.Unstructured{}
	if err = errors.Join(err, object.UnmarshalJSON(encoded)); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestPodsRestartOnlyWhereAControllerWouldReplaceThem(t *testing.T) {
	const behind = "replicas: 2, updatedReplicas: 0"
	for _, c := range []struct {
		kind, before, after, image, status string
		want                               bool
	}{
		{"Deployment", "", "", "new", "", true},
		{"Deployment", "replicas: 1", "replicas: 5", "old", "", false},
		{"Deployment", "replicas: 0", "replicas: 2", "new", "", false},
		{"Deployment", "replicas: 2", "replicas: 0", "new", "", false},
		{"Deployment", "", "paused: true", "new", "", false},
		{"Deployment", "paused: true", "", "old", behind, true},
		{"Deployment", "paused: true", "", "old", "replicas: 2, updatedReplicas: 2", false},
		{"DaemonSet", "", "", "new", "", true},
		{"DaemonSet", "", "updateStrategy: {type: OnDelete}", "new", "", false},
		{"StatefulSet", "replicas: 2", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 2}}", "new", "", false},
		{"StatefulSet", "replicas: 2", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", "new", "", true},
		{"ReplicaSet", "", "", "new", "", false},
	} {
		if got := restarts(workload(t, c.kind, c.before, "image: old", c.status), workload(t, c.kind, c.after, "image: "+c.image, "")); got != c.want {
			t.Errorf("%+v: restarts is %v", c, got)
		}
	}
}

func TestAQuotaSaysWhatCanBeKnownOfPods(t *testing.T) {
	const (
		small   = "resources: {limits: {cpu: 500m}}"
		cpu     = "spec: {hard: {requests.cpu: 2}}, status: {used: {requests.cpu: 1500m}}"
		rolling = "replicas: 3, strategy: {rollingUpdate: {maxSurge: 25%}}"
	)
	for name, c := range map[string]struct {
		quota, spec, container string
		budget                 budget
		want                   string
		refuses                bool
	}{
		"fits exactly":  {quota: cpu, spec: "replicas: 4", container: small},
		"one too many":  {quota: cpu, spec: "replicas: 5", container: small, want: "needs 1 more, and 1500m of 2 is used", refuses: true},
		"no request":    {quota: cpu, spec: "replicas: 3", want: "has each container set requests.cpu", refuses: true},
		"defaults":      {quota: cpu, spec: "replicas: 3", budget: budget{hasDefaults: true}, want: "LimitRange"},
		"room is made":  {quota: cpu, spec: "replicas: 5", container: small, budget: budget{unsettled: true}, want: "may make room"},
		"scoped":        {quota: "spec: {scopes: [BestEffort], hard: {pods: 3}}, status: {used: {pods: 3}}", spec: "replicas: 4", container: small, want: "only some pods"},
		"not counted":   {quota: "spec: {hard: {pods: 9}}", spec: "replicas: 4", container: small, want: "has not counted"},
		"no extra pod":  {quota: "spec: {hard: {pods: 3}}, status: {used: {pods: 3}}", spec: rolling, container: "image: new", want: "may stall"},
		"other objects": {quota: "spec: {hard: {secrets: 0}}", spec: "replicas: 9", container: small},
	} {
		var quota corev1.ResourceQuota
		if err := yaml.Unmarshal([]byte("{"+c.quota+"}"), &quota); err != nil {
			t.Fatal(err)
		}
		d := demandOf(workload(t, "Deployment", "replicas: 3", small, ""), workload(t, "Deployment", c.spec, c.container, ""), v1alpha1.PlannedRestart)
		c.budget.quotas, c.budget.growth = []corev1.ResourceQuota{quota}, d.growth
		if v := c.budget.judge(d); (v == nil) != (c.want == "") || v != nil && (v.refuses != c.refuses || !strings.Contains(v.message, c.want)) {
			t.Errorf("%s: the verdict is %+v", name, v)
		}
	}
}

// The tests' API server has the admission of service accounts off, so these are its words.
func TestOnlyAServiceAccountThatNothingWouldMakeRefusesPods(t *testing.T) {
	web := state.Ref{Group: "apps", Version: "v1", Kind: "Deployment", Namespace: "shop", Name: "web"}
	altered := alterations{needed: []state.Ref{{Version: "v1", Kind: "ServiceAccount", Namespace: "shop", Name: "new"}}}
	for account, want := range map[string]v1alpha1.Cause{"typo": v1alpha1.CauseAdmission, "new": v1alpha1.CauseCreated, "default": v1alpha1.CauseUnavailable} {
		absent := apierrors.NewNotFound(corev1.Resource("serviceaccount"), account)
		err := apierrors.NewForbidden(corev1.Resource("pods"), "web-xxxxx", fmt.Errorf("error looking up service account shop/%s: %w", account, absent))
		if v := altered.verdictOnPod(err, web, false); v.cause != want || v.refuses != (account == "typo") {
			t.Errorf("%s: the verdict is %+v", account, v)
		}
	}
}

// The present API lets no webhook have side effects, so only one that an old cluster has stored does.
func TestAFailureThatSaysNothingOfTheContentIsNoRefusal(t *testing.T) {
	for err, want := range map[error]v1alpha1.Cause{
		apierrors.NewBadRequest(`admission webhook "old.example.test" does not support dry run`): v1alpha1.CauseSideEffects,
		apierrors.NewTooManyRequests("later", 1):                                                 v1alpha1.CauseUnavailable,
		context.DeadlineExceeded:                                                                 v1alpha1.CauseUnavailable,
	} {
		if cause, refuses := classify(err); cause != want || refuses {
			t.Errorf("%v: %s, refuses %v", err, cause, refuses)
		}
	}
}

func TestARealRenderEndsARehearsalsWhichThenBeginsAgain(t *testing.T) {
	began, ended := make(chan struct{}), make(chan struct{})
	attempts := 0
	gate := NewGate(func(ctx context.Context, request render.Request) (*render.Result, error) {
		if request.Revision == 1 {
			<-ended
		} else if attempts++; attempts == 1 {
			close(began)
			<-ctx.Done()
			close(ended)
			return nil, ctx.Err()
		}
		return &render.Result{}, nil
	})
	go func() {
		<-began
		_, _ = gate.Real(t.Context(), render.Request{Revision: 1})
	}()
	if result, err := gate.Yielding(t.Context(), render.Request{}); result == nil || err != nil || attempts != 2 {
		t.Errorf("after %d attempts: %v, %v", attempts, result, err)
	}
}

func TestRehearsalsTakeTurnsInAShortQueue(t *testing.T) {
	gate := NewGate(nil)
	leave, err := gate.Enter(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	refusals := make(chan error)
	for range limit.DryRunQueue + 1 {
		go func() {
			_, err := gate.Enter(ctx)
			refusals <- err
		}()
	}
	// One finds the queue full, and the rest wait until their asker goes.
	for range limit.DryRunQueue + 1 {
		if err := <-refusals; !apierrors.IsTooManyRequests(err) {
			t.Errorf("a second rehearsal got %v", err)
		}
		cancel()
	}
	leave()
	if _, err := gate.Enter(t.Context()); err != nil {
		t.Errorf("the next rehearsal got %v", err)
	}
}
