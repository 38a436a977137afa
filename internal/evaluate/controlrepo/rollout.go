package controlrepo

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Rollout is a rollout block that has been checked.
type Rollout struct {
	Spec *v1alpha1.Rollout
	// ByApps puts a cluster in the last wave that any of its apps asks for, whatever the selectors say.
	ByApps bool

	node *document.Node
}

// NewRollout checks a rollout block, which is written at node. An error is a v1alpha1.Problem.
func NewRollout(spec *v1alpha1.Rollout, node *document.Node) (*Rollout, error) {
	if len(spec.Waves) == 0 {
		return nil, node.Errorf("a rollout needs at least one wave")
	}
	if err := checkOnFailure(spec, node); err != nil {
		return nil, err
	}
	for i, wave := range spec.Waves {
		_, err := values.NewSelector(wave.Selector)
		field, mistake := checkWave(wave, spec.Waves[:i])
		if err != nil {
			field, mistake = "selector", err.Error()
		}
		if key, blank := blankLabel(node.Get("waves", strconv.Itoa(i), "selector", "matchLabels")); blank {
			field, mistake = "selector", "the label "+strconv.Quote(key)+" has no value"
		}
		if mistake != "" {
			return nil, document.Errorf(node.File, node.LineOf("waves", strconv.Itoa(i), field), "rollout wave %q: %s", wave.Name, mistake)
		}
		if err := checkChecks(wave, node.Get("waves", strconv.Itoa(i))); err != nil {
			return nil, err
		}
	}
	return &Rollout{Spec: spec, node: node}, nil
}

// blankLabel finds a label that decoding drops, which would put more clusters in a wave than was meant.
func blankLabel(labels *document.Node) (key string, found bool) {
	if labels != nil {
		for _, label := range labels.Fields {
			if label.Node.IsNull() {
				return label.Key, true
			}
		}
	}
	return "", false
}

func checkWave(wave v1alpha1.Wave, earlier []v1alpha1.Wave) (field, mistake string) {
	switch {
	case wave.Name == "":
		return "name", "it needs a name"
	case slices.ContainsFunc(earlier, func(other v1alpha1.Wave) bool { return other.Name == wave.Name }):
		return "name", "duplicate name; an earlier wave has it too"
	case wave.Soak.Duration < 0:
		return "soak", "soak must not be negative"
	case wave.Timeout.Duration < 0:
		return "timeout", "timeout must not be negative"
	case wave.MaxFailures < 0:
		return "maxFailures", "maxFailures must not be negative"
	case wave.MaxInFlight != nil && !isShare(*wave.MaxInFlight):
		return "maxInFlight", "maxInFlight must be a count from 1, or a percentage from 1% to 100%, not " + wave.MaxInFlight.String()
	case !slices.Contains([]v1alpha1.WaveApproval{"", v1alpha1.WaveApprovalAutomatic, v1alpha1.WaveApprovalManual}, wave.Approval):
		return "approval", "approval must be automatic or manual, not " + strconv.Quote(string(wave.Approval))
	}
	return "", ""
}

func isShare(share intstr.IntOrString) bool {
	if share.Type == intstr.Int {
		return share.IntVal > 0
	}
	digits, isPercentage := strings.CutSuffix(share.StrVal, "%")
	percent, err := strconv.Atoi(digits)
	return isPercentage && err == nil && percent > 0 && percent <= 100
}

// Assign returns the index of each cluster's wave, which is past the last for one that no wave matches, and warnings
// of the waves that match no cluster and the clusters that nearly match a wave.
func (r *Rollout) Assign(clusters map[string]*generator.Cluster) (map[string]int, []v1alpha1.Problem) {
	keys := make(map[string]values.Map, len(clusters))
	for name, cluster := range clusters {
		if keys[name] = cluster.Keys; cluster.Err != nil {
			keys[name] = nil
		}
	}
	assigned, waves := rollout.Assign(r.Spec.Waves, keys), rollout.Waves(*r.Spec)
	var warnings []v1alpha1.Problem
	for _, i := range assigned.Unmatched {
		warnings = append(warnings, document.Warningf(r.node.File, r.node.LineOf("waves", strconv.Itoa(i)), "rollout wave %q matches no cluster that an earlier wave does not", waves[i].Name))
	}
	for _, name := range slices.Sorted(maps.Keys(assigned.NearMisses)) {
		warnings = append(warnings, r.node.Warningf("cluster %s: %s, so it goes with wave %q", name, assigned.NearMisses[name], waves[assigned.Wave[name]].Name))
	}
	return assigned.Wave, warnings
}
