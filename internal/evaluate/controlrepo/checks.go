package controlrepo

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/kube/serviceport"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var checkName = regexp.MustCompile(`^[\pL\pN][\pL\pN _.:/-]{0,62}$`)

func checkOnFailure(spec *v1alpha1.Rollout, node *document.Node) error {
	if line, blank := blankField(node, "onFailure"); blank {
		return document.Errorf(node.File, line, "onFailure is blank; it must be halt or rollback")
	}
	if !slices.Contains([]v1alpha1.FailureAction{"", v1alpha1.OnFailureHalt, v1alpha1.OnFailureRollback}, spec.OnFailure) {
		return document.Errorf(node.File, node.LineOf("onFailure"), "onFailure must be halt or rollback, not %.64q", spec.OnFailure)
	}
	return nil
}

// checkChecks checks those of a wave, which is written at node.
func checkChecks(wave v1alpha1.Wave, node *document.Node) error {
	if line, blank := blankField(node, "checks"); blank {
		return document.Errorf(node.File, line, "rollout wave %q: checks is blank; to do without them, take the line away", wave.Name)
	}
	if len(wave.Checks) > limit.ChecksPerWave {
		return document.Errorf(node.File, node.LineOf("checks"), "rollout wave %q: its checks are over the limit of %d", wave.Name, limit.ChecksPerWave)
	}
	for i, check := range wave.Checks {
		at := []string{"checks", strconv.Itoa(i)}
		field, mistake := checkCheck(check, wave.Checks[:i])
		for _, bound := range []string{"max", "min"} {
			if _, blank := blankField(node.Get(at...), bound); blank {
				field, mistake = bound, bound+" is blank; it must be a number"
			}
		}
		if mistake != "" {
			line := node.LineOf(append(at, strings.Split(field, ".")...)...)
			return document.Errorf(node.File, line, "rollout wave %q, check %.64q: %s", wave.Name, check.Name, mistake)
		}
	}
	return nil
}

func checkCheck(check v1alpha1.Check, earlier []v1alpha1.Check) (field, mistake string) {
	_, serviceErr := serviceport.Parse(check.Prometheus.Service)
	switch {
	case !checkName.MatchString(check.Name):
		return "name", "it needs a name of at most 63 letters, digits, spaces and _.:/-"
	case slices.ContainsFunc(earlier, func(other v1alpha1.Check) bool { return other.Name == check.Name }):
		return "name", "duplicate name; an earlier check of the wave has it too"
	case strings.TrimSpace(check.Prometheus.Query) == "":
		return "prometheus.query", "it needs prometheus.query"
	case len(check.Prometheus.Query) > limit.CheckQueryBytes:
		return "prometheus.query", fmt.Sprintf("the query is over the limit of %d bytes", limit.CheckQueryBytes)
	case strings.Contains(check.Prometheus.Query, "{{"):
		// Within a label's quotes it would be valid PromQL that matches nothing, which `or vector(0)` then passes.
		return "prometheus.query", "a rollout takes no templates, so every cluster gets the query as it is written"
	case serviceErr != nil:
		return "prometheus.service", "prometheus.service: " + serviceErr.Error()
	case check.Max == nil && check.Min == nil:
		return "max", "it needs max, min or both"
	case check.Max != nil && check.Min != nil && *check.Min > *check.Max:
		return "min", "min is above max, so no value could pass"
	}
	return "", ""
}

// blankField finds a field that is written with no value, which decoding would take for one that is left out.
func blankField(node *document.Node, key string) (line int, blank bool) {
	if node != nil {
		for _, field := range node.Fields {
			if field.Key == key && field.Node.IsNull() {
				return field.Line, true
			}
		}
	}
	return 0, false
}

// checkServicesOf refuses a team's check of a service that its Project does not list, since a query can read any series there.
func (r *Rollout) checkServicesOf(team *tenancy.Project) error {
	for i, wave := range r.Spec.Waves {
		for j, check := range wave.Checks {
			if service := check.Prometheus.Service; !slices.Contains(team.Team.CheckServices, service) {
				line := r.node.LineOf("waves", strconv.Itoa(i), "checks", strconv.Itoa(j), "prometheus", "service")
				return document.Errorf(r.node.File, line, "rollout wave %q, check %q: service %s is not among the checkServices of the %s", wave.Name, check.Name, service, team)
			}
		}
	}
	return nil
}
