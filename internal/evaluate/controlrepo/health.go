package controlrepo

import (
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// HealthLines returns the line of each health rule's kind.
func (c *Config) HealthLines() (lines []int) {
	for i := range c.Health {
		_, line := c.position("health", strconv.Itoa(i), "kind")
		lines = append(lines, line)
	}
	return lines
}

// MissedKinds warns of each health rule that matches none of some kinds, and seems meant for one of them.
func MissedKinds(rules []v1alpha1.HealthRule, lines []int, kinds map[schema.GroupKind]bool) (warnings []v1alpha1.Problem) {
	for _, miss := range health.NearMisses(rules, kinds) {
		warnings = append(warnings, v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, File: ConfigFile, Line: lines[miss.Index], Message: "spec." + miss.Error()})
	}
	return warnings
}
