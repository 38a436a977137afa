package argo

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// compileStrategy makes a wave of each step of a RollingSync.
func (c *compiled) compileStrategy(written strategy, node *document.Node) error {
	order := strings.ToLower(written.DeletionOrder)
	if !slices.Contains([]string{"", "allatonce", "reverse"}, order) {
		return document.FieldErrorf("spec.strategy.deletionOrder", "must be AllAtOnce or Reverse, not %q", written.DeletionOrder)
	}
	if !slices.Contains([]string{"", "AllAtOnce", "RollingSync"}, written.Type) {
		return document.FieldErrorf("spec.strategy.type", "must be AllAtOnce or RollingSync, not %q", written.Type)
	} else if written.Type != "RollingSync" || len(written.RollingSync.Steps) == 0 {
		return nil
	}
	if c.deletesInReverse = order == "reverse"; c.deletesInReverse {
		c.warnf(node.Get("deletionOrder"), "deletionOrder: Reverse is not supported, so the objects stay when an app is removed; delete them by hand")
	}
	rollout := &v1alpha1.Rollout{}
	for i, one := range written.RollingSync.Steps {
		wave := v1alpha1.Wave{Name: "step-" + strconv.Itoa(i+1), Selector: &metav1.LabelSelector{MatchExpressions: one.MatchExpressions}}
		selector, err := values.NewSelector(wave.Selector)
		if err != nil {
			return document.FieldErrorf("spec.strategy.rollingSync.steps."+strconv.Itoa(i), "%v", err)
		}
		switch one.MaxUpdate {
		case "":
		case "0", "0%":
			wave.Approval = v1alpha1.WaveApprovalManual
		default:
			wave.MaxInFlight = new(intstr.Parse(one.MaxUpdate))
		}
		c.steps, rollout.Waves = append(c.steps, selector), append(rollout.Waves, wave)
	}
	var err error
	if c.set.Rollout, err = controlrepo.NewRollout(rollout, node); err == nil {
		c.set.Rollout.ByApps = true
	}
	return err
}

// placeInStep gives the app the wave of the first step that its labels match. Argo CD syncs such an app itself,
// and leaves any other to be synced by hand.
func (c *conversion) placeInStep() (matched bool) {
	labels, _ := asMap(c.from.Metadata.Labels)
	if c.Wave = slices.IndexFunc(c.owner.steps, func(step values.Selector) bool { return step.Matches(labels) }); c.Wave >= 0 {
		return true
	}
	c.Wave = len(c.owner.steps)
	return false
}
