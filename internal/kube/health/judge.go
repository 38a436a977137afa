package health

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// expressions are those of one rule. Any but healthy may be nil.
type expressions struct {
	degraded, paused, healthy, message *expression
}

func compileRule(source v1alpha1.HealthRule) (compiled expressions, _ *RuleError) {
	if strings.TrimSpace(source.Healthy) == "" {
		return compiled, &RuleError{Field: "healthy", Message: "is required"}
	}
	for _, field := range []struct {
		name, text string
		result     *cel.Type
		into       **expression
	}{
		{"degraded", source.Degraded, cel.BoolType, &compiled.degraded},
		{"paused", source.Paused, cel.BoolType, &compiled.paused},
		{"healthy", source.Healthy, cel.BoolType, &compiled.healthy},
		{"message", source.Message, cel.StringType, &compiled.message},
	} {
		if field.text == "" {
			continue
		}
		var err error
		if *field.into, err = compileExpression(field.name, field.text, field.result); err != nil {
			return compiled, &RuleError{Field: field.name, Message: err.Error()}
		}
	}
	return compiled, nil
}

func (r *rule) judge(object *unstructured.Unstructured) Verdict {
	compiled, mistake := r.expressions()
	if mistake != nil {
		return verdict(v1alpha1.HealthUnknown, mistake.Error())
	}
	now := &clock{Timestamp: types.Timestamp{Time: time.Now()}}
	judged := compiled.judge(object, now)
	judged.Until = now.until
	return judged
}

func (e expressions) judge(object *unstructured.Unstructured, now *clock) Verdict {
	lag := lagOf(object)
	var missing string
	for _, question := range [...]struct {
		*expression
		ifTrue Verdict
	}{
		{e.degraded, Verdict{Health: v1alpha1.HealthDegraded}},
		{e.paused, Verdict{Health: v1alpha1.HealthProgressing, Paused: true}},
		{e.healthy, healthy},
	} {
		if question.expression == nil || lag != "" && question.trustsStatus {
			continue
		}
		isTrue, err := question.test(object, now)
		switch {
		case errors.Is(err, errMissing):
			// An object is seldom paused, so a field that says so is seldom there.
			if !question.ifTrue.Paused {
				missing = cmp.Or(missing, err.Error())
			}
		case err != nil:
			return verdict(v1alpha1.HealthUnknown, err.Error())
		case isTrue && question.ifTrue.Health != v1alpha1.HealthHealthy:
			return e.explain(object, now, question.ifTrue, "")
		case isTrue && missing == "":
			return healthy
		case isTrue:
			// Nothing that the status says would explain this.
			return verdict(v1alpha1.HealthProgressing, missing)
		}
	}
	if lag != "" {
		return verdict(v1alpha1.HealthProgressing, lag)
	}
	return e.explain(object, now, Verdict{Health: v1alpha1.HealthProgressing}, missing)
}

// explain gives a verdict the rule's message, or failing that the best that can be said.
func (e expressions) explain(object *unstructured.Unstructured, now *clock, bare Verdict, missing string) Verdict {
	var message string
	if e.message != nil {
		message = e.message.text(shownOf(object), now)
	}
	status := mapAt(object.Object, "status")
	switch {
	case message != "":
	case bare.Paused:
		message = "it is paused"
	case bare.Health == v1alpha1.HealthDegraded:
		message = cmp.Or(causeOf(object), describe(object), "its rule's degraded expression is true")
	case isBlank(status) && e.healthy.readsStatus:
		message = noStatus
	default:
		message = cmp.Or(missing, byStatus(object).Message, describe(object), "its rule's healthy expression is not true yet")
	}
	explained := verdict(bare.Health, message)
	explained.Paused = bare.Paused
	return explained
}

// shownOf is what a message may be made from. A Secret's annotations may repeat its data, so they go too.
func shownOf(object *unstructured.Unstructured) *unstructured.Unstructured {
	if !manifest.IsSecret(object) {
		return object
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(), "type": object.Object["type"],
		"metadata": map[string]any{"name": object.GetName(), "namespace": object.GetNamespace()},
	}}
}
