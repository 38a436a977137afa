package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const kite = "apiVersion: example.test/v1, kind: Kite, "

var kiteRule = v1alpha1.HealthRule{
	Group: "example.test", Kind: "Kite", Degraded: "status.phase == 'Crashed'", Healthy: "status.phase == 'Flying'",
	Paused: "spec.grounded", Message: "status.reason",
}

// flow reads an object from the inside of a YAML flow map.
func flow(t testing.TB, fields string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), object); err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return object
}

func compiled(t testing.TB, sources ...v1alpha1.HealthRule) *Rules {
	t.Helper()
	rules, err := Compile(sources)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

// outcome is a verdict's health, or "Paused".
func outcome(v Verdict) string {
	if v.Paused && v.Health == v1alpha1.HealthProgressing {
		return "Paused"
	}
	return string(v.Health)
}

func TestARuleDecides(t *testing.T) {
	rules := compiled(t, kiteRule)
	for fields, want := range map[string]string{
		`status: {phase: Flying, reason: wind}`:                                          "Healthy: ",
		`status: {phase: Flying, conditions: [{type: Stalled, status: "True"}]}`:         "Healthy: ",
		`status: {phase: Crashed, reason: a tree}`:                                       "Degraded: a tree",
		`status: {phase: Crashed}`:                                                       "Degraded: its phase is Crashed",
		`status: {phase: Crashed}, spec: {grounded: true}`:                               "Degraded: its phase is Crashed",
		`status: {phase: Flying}, spec: {grounded: true}`:                                "Paused: it is paused",
		`status: {phase: Rising, reason: 7}`:                                             "Progressing: 7",
		`status: {phase: Rising}`:                                                        "Progressing: its phase is Rising",
		`status: {height: 3}`:                                                            "Progressing: its rule's degraded expression needs a field that is missing: no such key: phase",
		`status: null`:                                                                   "Progressing: " + noStatus,
		`metadata: {generation: 3}, status: {phase: Flying, observedGeneration: 2}`:      "Progressing: its controller has yet to report on generation 3",
		`metadata: {generation: 3}, status: {phase: Crashed, observedGeneration: "2"}`:   "Progressing: its controller has yet to report on generation 3",
		`metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, status: {phase: Flying}`: "Progressing: it is being deleted",
	} {
		if got := rules.Of(flow(t, kite+fields)); outcome(got)+": "+got.Message != want || got.Rule == "" {
			t.Errorf("%s is %+v, want %s", fields, got, want)
		}
	}
}

func TestExpressions(t *testing.T) {
	object := flow(t, kite+`type: box, data: {tail: long}, metadata: {generation: 2}, status: {observedGeneration: 2, height: 2.5, none: null,
		conditions: [{type: Up, status: "True"}, {type: Old, status: "True", observedGeneration: 1}]}`)
	for text, want := range map[string]string{
		"data.tail == 'long' && type == 'box'":                       "Healthy",
		"type(data.tail) == string && status.height > 2":             "Healthy",
		"!has(spec.tail) && status.?tail.orValue(1) == 1":            "Healthy",
		"condition('Up').status == 'True'":                           "Healthy",
		"condition('Old').status + condition('Absent').reason == ''": "Healthy",
		"status.conditions.exists(c, c.type.matches('^U'))":          "Healthy",
		"specs.height > 2":                                            "Progressing",
		"status.conditions[5].status == 'True'":                       "Progressing",
		"status.conditions[size(status.conditions) - 3].type == 'Up'": "Progressing",
		"[1].all(stats, stats == 1)":                                  "Healthy",
		"status.none":                                                 "Progressing",
		"status.none.deeper == 1":                                     "Progressing",
		"status.none.exists(c, true)":                                 "Progressing",
		"data.tail":                                                   "Unknown",
		"data.tail > 2":                                               "Unknown",
	} {
		if got := compiled(t, v1alpha1.HealthRule{Group: "example.test", Kind: "Kite", Healthy: text}).Of(object); outcome(got) != want {
			t.Errorf("%s gives %+v, want %s", text, got, want)
		}
	}
}

func TestAnExpressionMayJudgeTheGenerationItself(t *testing.T) {
	object := flow(t, kite+"metadata: {generation: 3}, status: {observedGeneration: 2}")
	for _, text := range []string{"true", "status.observedGeneration >= metadata.generation - 1"} {
		if got := compiled(t, v1alpha1.HealthRule{Group: "example.test", Kind: "Kite", Healthy: text}).Of(object); outcome(got) != "Healthy" {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}

func TestTheNearestRuleWins(t *testing.T) {
	var sources []v1alpha1.HealthRule
	for _, subject := range []string{"*.test/*", "*.b.test/*", "a.b.test/*", "*.test/Kite", "cert-manager.io/*", "apps/Deployment", "/Pod"} {
		group, kind, _ := strings.Cut(subject, "/")
		sources = append(sources, v1alpha1.HealthRule{Group: group, Kind: kind, Healthy: "true"})
	}
	rules := compiled(t, sources...)
	for fields, want := range map[string]string{
		"apiVersion: a.b.test/v1, kind: Kite":          "the repo's rule for *.test/Kite",
		"apiVersion: a.b.test/v1, kind: Ball":          "the repo's rule for a.b.test/*",
		"apiVersion: x.y.b.test/v1, kind: Ball":        "the repo's rule for *.b.test/*",
		"apiVersion: b.test/v1, kind: Ball":            "the repo's rule for *.test/*",
		"apiVersion: cert-manager.io/v1, kind: Issuer": "the repo's rule for cert-manager.io/*",
		"apiVersion: apps/v1, kind: Deployment":        "the repo's rule for apps/Deployment",
		"apiVersion: v1, kind: Pod":                    "the repo's rule for Pod",
		"apiVersion: keda.sh/v1, kind: ScaledJob":      "built-in rule for keda.sh/ScaledJob",
		"apiVersion: a.latest/v1, kind: Kite":          "conventions",
	} {
		if got := rules.Of(flow(t, fields)).Rule; got != want {
			t.Errorf("%s is judged by %q, want %q", fields, got, want)
		}
	}
}

func TestAMistakeNamesItsRuleAndField(t *testing.T) {
	for _, test := range []struct {
		rule v1alpha1.HealthRule
		want string
	}{
		{v1alpha1.HealthRule{Kind: "A"}, "healthy: is required"},
		{v1alpha1.HealthRule{Healthy: "true"}, "kind: must be the name"},
		{v1alpha1.HealthRule{Kind: "A*", Healthy: "true"}, "kind: must be the name"},
		{v1alpha1.HealthRule{Group: "apps/v1", Kind: "A", Healthy: "true"}, `group: "apps/v1" has a version`},
		{v1alpha1.HealthRule{Group: "core", Kind: "A", Healthy: "true"}, "group: leave it out"},
		{v1alpha1.HealthRule{Group: "*", Kind: "A", Healthy: "true"}, "group: must be an API group"},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "stauts.x"}, `healthy: unknown variable "stauts"; did you mean "status"?`},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "true", Paused: "has(Spec.x)"}, `paused: unknown variable "Spec"`},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "obj.status.up"}, `healthy: unknown variable "obj"`},
		{kiteRule, "kind: there is already a rule for example.test/Kite"},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "status.phase = 'Up'"}, "healthy: Syntax error"},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "size(status)"}, "healthy: must give a bool"},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "true", Degraded: "broken(status)"}, "degraded: undeclared reference to 'broken'"},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "true", Paused: "kind.matches('(')"}, "paused: "},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "true", Message: "1 > 2"}, "message: must give a string"},
		{v1alpha1.HealthRule{Kind: "A", Healthy: "true" + strings.Repeat(" ", limit.HealthExpressionBytes)}, "healthy: is 4100 bytes long, and the limit is 4096"},
		{v1alpha1.HealthRule{Kind: "A", Healthy: strings.Repeat("[", 2000) + strings.Repeat("]", 2000)}, "healthy: "},
	} {
		_, err := Compile([]v1alpha1.HealthRule{kiteRule, test.rule})
		if mistake, typed := errors.AsType[*RuleError](err); !typed || mistake.Index != 1 || !strings.HasPrefix(err.Error(), "health[1]."+test.want) {
			t.Errorf("got %.200v, want %s", err, test.want)
		}
	}
	if _, err := Compile(make([]v1alpha1.HealthRule, limit.HealthRules+1)); err == nil || !strings.Contains(err.Error(), "the limit is 200") {
		t.Errorf("too many rules give %v", err)
	}
}

func TestACostlyRuleIsUnknown(t *testing.T) {
	object := flow(t, kite+"status: {word: abcdefghij}")
	mapAt(object.Object, "status")["items"] = slices.Repeat([]any{"item"}, 2000)
	for name, text := range map[string]string{
		"loops":     "status.items.exists(a, status.items.exists(b, a != b))",
		"searches":  "status.items.exists(a, kind in status.items)",
		"strings":   "[status.word]" + strings.Repeat(".map(a, a + a)", 40) + "[0] == ''",
		"lists":     "[status.items]" + strings.Repeat(".map(a, a + a)", 40) + ".exists(a, '' in a)",
		"trees":     "[status.word]" + strings.Repeat(".map(a, [a, a])", 40) + ".exists(a, a != a)",
		"optionals": "status.?word" + strings.Repeat(".optMap(a, {1: a, 2: a})", 40) + ".optMap(a, a != a).value()",
	} {
		got := compiled(t, v1alpha1.HealthRule{Group: "example.test", Kind: "Kite", Degraded: text, Healthy: "true"}).Of(object)
		if got.Health != v1alpha1.HealthUnknown || !strings.Contains(got.Message, fmt.Sprintf("the limit of %d steps", limit.HealthCost)) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	linear := v1alpha1.HealthRule{Group: "example.test", Kind: "Kite", Healthy: "size(status.items.filter(a, a == 'item')) == 2000"}
	if got := compiled(t, linear).Of(object); outcome(got) != "Healthy" {
		t.Errorf("one pass over a long list gives %+v", got)
	}
}

func TestNoVerdictQuotesASecret(t *testing.T) {
	secret := flow(t, "apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {copy: marker}}, data: {key: marker}, stringData: {key: marker}")
	for _, source := range []v1alpha1.HealthRule{
		{Healthy: "false", Message: "data.key"},
		{Healthy: "false", Message: "stringData.key"},
		{Healthy: "false", Message: "metadata.annotations.copy"},
		{Healthy: "{'a': true}[data.key]"},
		{Healthy: "timestamp(data.key) > timestamp(0)"},
		{Healthy: "kind.matches(data.key + '(')"},
	} {
		source.Kind = "*"
		if got := compiled(t, source).Of(secret); got.Message == "" || strings.Contains(got.Message, "marker") {
			t.Errorf("%+v gives %+v", source, got)
		}
	}
	filled := v1alpha1.HealthRule{Kind: "Secret", Healthy: "has(data.token)", Message: "metadata.name + ' has no token'"}
	if got := compiled(t, filled).Of(secret); got.Message != "db has no token" {
		t.Errorf("got %+v", got)
	}
}

func TestAnAnnotationLeavesOutAnythingButAHook(t *testing.T) {
	rules := compiled(t, kiteRule)
	for annotations, want := range map[string]string{
		`hubward.io/health: ignore`:                            "Healthy, ignored by hubward.io/health",
		`argocd.argoproj.io/ignore-healthcheck: "true"`:        "Healthy, ignored by argocd.argoproj.io/ignore-healthcheck",
		`argocd.argoproj.io/ignore-healthcheck: "false"`:       "Degraded, the repo's rule for example.test/Kite",
		`hubward.io/health: ignore, helm.sh/hook: pre-install`: "Degraded, the repo's rule for example.test/Kite",
	} {
		got := rules.Of(flow(t, kite+"metadata: {annotations: {"+annotations+"}}, status: {phase: Crashed}"))
		if outcome(got)+", "+got.Rule != want {
			t.Errorf("%s gives %+v, want %s", annotations, got, want)
		}
	}
}

func TestRulesMayBeShared(t *testing.T) {
	rules := compiled(t, kiteRule)
	objects := []*unstructured.Unstructured{
		flow(t, kite+"status: {phase: Crashed}"),
		flow(t, "apiVersion: argoproj.io/v1alpha1, kind: Experiment, status: {phase: Failed}"),
	}
	var judges sync.WaitGroup
	for i := range 8 {
		judges.Go(func() {
			if got := rules.Of(objects[i%2]); outcome(got) != "Degraded" {
				t.Errorf("got %+v", got)
			}
		})
	}
	judges.Wait()
}

func TestBuiltInRulesAreValidAsAUsers(t *testing.T) {
	sources, err := readBuiltIns()
	if err != nil {
		t.Fatal(err)
	}
	compiled(t, sources...)
}

func TestAVerdictSaysWhenRecentRunsOut(t *testing.T) {
	changed := time.Now().UTC().Truncate(time.Second)
	for ago, want := range map[time.Duration]time.Time{
		0: changed.Add(limit.RecentConditionTime), time.Hour: {}, -time.Hour: changed.Add(time.Hour - limit.RecentConditionTime),
	} {
		got := NewEdition(nil).Of(flow(t, `apiVersion: monitoring.coreos.com/v1, kind: Prometheus,
			status: {conditions: [{type: Available, status: "False", lastTransitionTime: "`+changed.Add(-ago).Format(time.RFC3339)+`"}]}`))
		if !got.Until.Equal(want) {
			t.Errorf("after %s: got %+v, want it until %s", ago, got, want)
		}
	}
}

func TestARuleThatJustMissesAKindIsFound(t *testing.T) {
	kinds := map[schema.GroupKind]bool{
		{Group: "toys.example.test", Kind: "Kite"}: true, {Group: "acid.zalan.do", Kind: "postgresql"}: true, {Group: "serving.knative.dev", Kind: "Service"}: true,
	}
	const group, kind = `group: "toys.example.test"`, `kind: "Kite"`
	for subject, want := range map[string]string{
		"toys.example.test/kite": kind, "*.example.test/Kites": kind, "/kite": group + " and " + kind,
		"/Kite": group, "example.test/Kite": group, "toys.exmaple.test/*": group, "*.toys.example.test/Kite": group,
		"toys.example.test/Kite": "", "*.test/*": "", "toys.example.test/Ball": "", "birds.test/Kite": "", "acid.zalan.do/postgresql": "", "/Service": "", "/*": "",
	} {
		var source v1alpha1.HealthRule
		source.Group, source.Kind, _ = strings.Cut(subject, "/")
		var got string
		for _, miss := range NearMisses([]v1alpha1.HealthRule{source}, kinds) {
			_, got, _ = strings.Cut(strings.TrimSuffix(miss.Message, "?"), "did you mean ")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", subject, got, want)
		}
	}
}
