package health

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// mostFacts keeps a description to one line.
const mostFacts = 3

// causeOf says why an object that a rule calls Degraded is so. A condition that has failed tells more than one that waits.
func causeOf(object *unstructured.Unstructured) string {
	found := byStatus(object)
	if found.Health != v1alpha1.HealthDegraded {
		for _, one := range conditionsOf(object).all {
			if !one.outdated && one.status == "False" && one.isFailure() {
				return one.String()
			}
		}
	}
	return found.Message
}

// describe gives the phase and the unmet conditions of an object in which the conventions find no fault, or "".
func describe(object *unstructured.Unstructured) string {
	var facts []string
	status := mapAt(object.Object, "status")
	fields := slices.Concat(phaseFields, slices.DeleteFunc(currentKeys(status), func(key string) bool { return !namesPhase(key) }))
	if at := slices.IndexFunc(fields, func(field string) bool { return textAt(status, field) != "" }); at >= 0 {
		if phase := textAt(status, fields[at]); senseOf(phase) != senseWell {
			facts = append(facts, withCause(fmt.Sprintf("its %s is %s", fields[at], phase), status["message"]))
		}
	}
	for _, one := range conditionsOf(object).all {
		if !one.outdated && one.status != "True" && polarityOf(one.kind) <= senseWell && len(facts) < mostFacts {
			facts = append(facts, one.String())
		}
	}
	return strings.Join(facts, "; ")
}

func conditionsOf(object *unstructured.Unstructured) conditionList {
	generation, _ := numberAt(mapAt(object.Object, "metadata"), "generation")
	return readConditions(listAt(mapAt(object.Object, "status"), "conditions"), generation)
}
