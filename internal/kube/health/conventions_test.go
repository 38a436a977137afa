package health

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// conditions writes a list from items such as "Ready=False/Reason", which may end in "!Severity", then "@generation",
// then "*" for one that has just changed.
func conditions(items string) string {
	var list []string
	for item := range strings.FieldsSeq(items) {
		fields := `lastTransitionTime: "2020-01-01T00:00:00Z"`
		if rest, isRecent := strings.CutSuffix(item, "*"); isRecent {
			item, fields = rest, `lastTransitionTime: "`+time.Now().UTC().Format(time.RFC3339)+`"`
		}
		item, generation, dated := strings.Cut(item, "@")
		if dated {
			fields += ", observedGeneration: " + generation
		}
		item, severity, _ := strings.Cut(item, "!")
		kind, item, _ := strings.Cut(item, "=")
		status, reason, _ := strings.Cut(item, "/")
		list = append(list, `{type: "`+kind+`", status: "`+status+`", reason: "`+reason+`", severity: "`+severity+`", `+fields+"}")
	}
	return "conditions: [" + strings.Join(list, ", ") + "]"
}

// expand replaces each <items> with the conditions that they stand for.
func expand(text string) string {
	before, rest, found := strings.Cut(text, "<")
	if !found {
		return text
	}
	items, after, _ := strings.Cut(rest, ">")
	return before + conditions(items) + expand(after)
}

// eachCase reads lines of "OUTCOME status" or "OUTCOME status | other fields", under a line "# apiVersion kind".
// The objects are at generation 2.
func eachCase(t testing.TB, table string, do func(line, want string, object *unstructured.Unstructured)) {
	t.Helper()
	var subject []string
	for line := range strings.Lines(strings.TrimSpace(table)) {
		want, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if want == "#" {
			subject = strings.Fields(rest)
			continue
		}
		status, others, _ := strings.Cut(expand(rest), "|")
		object := flow(t, "apiVersion: "+subject[0]+", kind: "+subject[1]+", status: {"+status+"}, "+others)
		object.SetGeneration(2)
		do(subject[1]+" "+rest, want, object)
	}
}

func checkCases(t *testing.T, table, rule string) {
	t.Helper()
	eachCase(t, table, func(line, want string, object *unstructured.Unstructured) {
		got := (*Rules)(nil).Of(object)
		if outcome(got) != want || !strings.HasPrefix(got.Rule, rule) || (got.Message == "") != (want == "Healthy") {
			t.Errorf("%s is %+v, want %s", line, got, want)
		}
	})
}

const conventionCases = `
# toys.test/v1 Toy
Healthy
Healthy endpoint: a.test
Healthy <Ready=True@2>, observedGeneration: 2
Progressing <Ready=True@1>
Progressing <Ready=False/Failed@1>
Progressing <Available=True@1 Other=True@2>
Progressing <Synced=True@1>
Healthy <Ready=True@2 Failed=True@1>
Progressing observedGeneration: 1
Progressing observedGeneration: "1", phase: Failed
Healthy observedGeneration: 7f9c4b
Healthy observedGeneration: "8812345"
Progressing <Ready=False>
Progressing <Ready=False/PodsNotReady>
Progressing <Ready=False/SecretNotFound>
Progressing <Ready=Unknown/Failed>
Progressing <Ready=False/Failed!Info>
Degraded <Ready=False/Gone!Error>
Degraded <Ready=False/ReconcileError>
Degraded <Ready=False/CrashLoopBackOff>
Degraded <Ready=True Synced=False/ReconcileError>
Progressing <Ready=True Synced=False>
Healthy <Ready=True Active=False CacheReady=False LastBackupFailed=True>
Progressing <DatabaseReady=True CacheReady=False>
Healthy <Degraded=False Failed=False/NoErrors NoErrors=True FailureDomainsReady=True>
Degraded <Available=True Degraded=True>
Progressing <Degraded=True/WaitingForPods>
Degraded <Stalled=True Reconciling=True>
Degraded <InvalidSpec=True>
Healthy <Error=True Ready=True*>
Degraded <Error=True* Ready=True>
Healthy <Ready=False/Failed Ready=True>
Healthy state: ready, <error=True initializing=True ready=True*>
Degraded state: ready, <ready=True error=True*>
Degraded phase: Ready, <Degraded=True Ready=True>
Progressing applied: false
Progressing state: CREATED, tasksReady: 0/1
Progressing scale: {statusReplicas: 1/3}
Healthy ready: 3/3, shard: 1/2
Progressing expectedNodes: 1
Degraded errMsg: no such metric
Progressing <Ready=True Reconciling=True>
Progressing <NotReady=True/Creating>
Degraded <NotReady=True/TimeoutException>
Healthy <Available=True Progressing=True/NewReplicaSetAvailable>
Progressing <Available=True Progressing=True/NewReplicaSetCreated>
Degraded <Available=True Progressing=False/ProgressDeadlineExceeded>
Degraded <Complete=True/JobFailed>
Degraded <Accepted=False/NoMatchingParent>
Progressing <Accepted=False/Pending>
Progressing conditions: [{type: Ready, status: false}]
Paused <Ready=False Paused=True>
Paused <Ready=False> | spec: {suspend: true}
Healthy <Available=False> | spec: {replicas: 0}
Degraded <Ready=True>, listeners: [{name: web, <ResolvedRefs=False/InvalidCertificateRef>}]
Healthy <Ready=True>, members: [{<Ready=False>}]
Progressing members: [{<Ready=True>}, {<Ready=False>}]
Degraded racks: {east: {<Failed=True>}}
Healthy ancestors: [{<Accepted=False@1>}, {<Accepted=True@2>}]
Progressing ancestors: [{<Accepted=True@1>}]
Healthy history: [{<Failed=True>}], lastBackupStatus: Failed
Healthy phase: Running
Healthy phase: Soaring
Progressing phase: New
Progressing state: NOT_READY
Progressing status: InProgress
Degraded phase: Ready, health: red
Degraded clusterStatus: UpdateFailed
Degraded statuses: {east: {state: Rejected}}
Healthy members: [{health: Unknown}]
Healthy phase: Running, steps: [{phase: Failed}]
Paused phase: Paused
Healthy phase: Paused | spec: {lifecycle: {desiredPhase: Paused}}
Progressing readyToUse: false
Degraded error: {message: no room}
Healthy <Ready=True>, error: no room
Progressing readyReplicas: 1 | spec: {replicas: 2}
Progressing numberReady: 1, desiredNumberScheduled: 2
Progressing | spec: {compositionUpdatePolicy: Automatic}
# rabbitmq.com/v1beta1 Queue
Progressing conditions: []
Healthy <Ready=True>
# monitoring.coreos.com/v1 ServiceMonitor
Healthy
# networking.istio.io/v1 Gateway
Healthy
# networking.k8s.io/v1 Ingress
Healthy loadBalancer: {}
# v1 Namespace
Healthy phase: Active
`

func TestConventions(t *testing.T) { checkCases(t, conventionCases, "conventions") }

func TestAMessageNamesThePartAtFault(t *testing.T) {
	object := flow(t, kite+`status: {listeners: [{name: web, conditions: [{type: Accepted, status: "False", reason: PortInUse, message: 443 is taken}]}]}`)
	if got := (*Rules)(nil).Of(object).Message; got != "listeners web: Accepted is False (PortInUse): 443 is taken" {
		t.Errorf("got %q", got)
	}
}

// A status is whatever a controller has written, so any field may have any type.
func TestAStatusOfAnyShapeGetsAVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	oddities := []any{nil, true, int64(-1), 0.5, "", "é", []any{nil, "x"}, map[string]any{"conditions": map[string]any{}}}
	var spoil func(value any) any
	spoil = func(value any) any {
		if random.IntN(6) == 0 {
			return runtime.DeepCopyJSONValue(oddities[random.IntN(len(oddities))])
		}
		switch value := value.(type) {
		case map[string]any:
			for _, key := range currentKeys(value) {
				value[key] = spoil(value[key])
			}
		case []any:
			for i := range value {
				value[i] = spoil(value[i])
			}
		}
		return value
	}
	eachCase(t, conventionCases+strings.TrimSpace(builtInCases), func(line, _ string, object *unstructured.Unstructured) {
		for range 10 {
			spoilt := object.DeepCopy()
			spoilt.Object["status"] = spoil(spoilt.Object["status"])
			if got := (*Rules)(nil).Of(spoilt); got.Rule == "" || got.Health != v1alpha1.HealthHealthy && got.Message == "" {
				t.Errorf("%s, as %v, is %+v", line, spoilt.Object["status"], got)
			}
		}
	})
}
