package controlrepo

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Rollout is a rollout block that has been checked.
type Rollout struct {
	Spec *v1alpha1.Rollout
	// ByApps puts a cluster in the last wave that any of its apps asks for, whatever the selectors say.
	ByApps bool

	node      *document.Node
	selectors []values.Selector
}

// NewRollout checks a rollout block, which is written at node. An error is a v1alpha1.Problem.
func NewRollout(spec *v1alpha1.Rollout, node *document.Node) (*Rollout, error) {
	if len(spec.Waves) == 0 {
		return nil, node.Errorf("a rollout needs at least one wave")
	}
	rollout := &Rollout{Spec: spec, node: node}
	for i, wave := range spec.Waves {
		selector, err := values.NewSelector(wave.Selector)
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
		rollout.selectors = append(rollout.selectors, selector)
	}
	return rollout, nil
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

// Assign returns the index of each cluster's wave, which is past the last for one that no wave matches,
// and a warning for each wave that is left with no cluster.
func (r *Rollout) Assign(clusters map[string]*generator.Cluster) (map[string]int, []v1alpha1.Problem) {
	waves := make(map[string]int, len(clusters))
	used := make([]bool, len(r.selectors)+1)
	for name, cluster := range clusters {
		wave := slices.IndexFunc(r.selectors, func(selector values.Selector) bool { return selector.Matches(cluster.Keys) })
		if wave < 0 || cluster.Err != nil {
			wave = len(r.selectors)
		}
		waves[name], used[wave] = wave, true
	}
	var warnings []v1alpha1.Problem
	for i, wave := range r.Spec.Waves {
		if !used[i] {
			warnings = append(warnings, document.Warningf(r.node.File, r.node.LineOf("waves", strconv.Itoa(i)), "rollout wave %q matches no cluster", wave.Name))
		}
	}
	return waves, warnings
}
