package argo

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	resourcesFinalizer      = "resources-finalizer.argocd.argoproj.io"
	skipReconcileAnnotation = "argocd.argoproj.io/skip-reconcile"
)

// The values of applicationsSync that limit what a set may do to its Applications.
const (
	createOnly   = "create-only"
	createUpdate = "create-update"
	createDelete = "create-delete"
)

// freezesApps reports whether Argo CD would keep an Application as it was first generated.
func (p setPolicy) freezesApps() bool {
	return p.ApplicationsSync == createOnly || p.ApplicationsSync == createDelete
}

// keepsObjects reports whether Argo CD would leave the objects of an app that is no longer generated.
func (p setPolicy) keepsObjects() bool {
	return p.PreserveResourcesOnDeletion || p.ApplicationsSync == createOnly || p.ApplicationsSync == createUpdate
}

// harmlessEdit matches a JSON pointer or jq path into an Application that has no bearing on what is deployed, or where.
var harmlessEdit = regexp.MustCompile(`^\s*[./](metadata|status|operation|spec[./](syncPolicy|info|revisionHistoryLimit|ignoreDifferences))\b`)

// pinsContent reports whether Argo CD may be deploying something else than the template says.
func (e ignoredEdits) pinsContent() bool {
	return slices.ContainsFunc(slices.Concat(e.JSONPointers, e.JQPathExpressions), func(path string) bool { return !harmlessEdit.MatchString(path) })
}

// freezes reports whether Argo CD would keep some change of the template from an app. Evaluation does not know what
// the app was before, so a person must look at every change.
func (c *compiled) freezes(app string) bool {
	return c.policy.freezesApps() || slices.Contains(c.pinned, "") || slices.Contains(c.pinned, app)
}

// syncPolicy also decides the app's wave, and whether its objects outlive it.
func (c *conversion) syncPolicy() (v1alpha1.SyncPolicy, error) {
	written, about := c.from.Spec.SyncPolicy, c.from.Metadata
	var prune, selfHeal, allowEmpty bool
	manual := true
	if automated := written.Automated; automated != nil && (automated.Enabled == nil || *automated.Enabled) {
		manual, prune, selfHeal, allowEmpty = false, automated.Prune, automated.SelfHeal, automated.AllowEmpty
	}
	if c.owner.steps != nil {
		manual = !c.placeInStep()
	}
	if skipped, _ := strconv.ParseBool(about.Annotations[skipReconcileAnnotation]); skipped {
		manual, selfHeal = true, false
	}
	manual = manual || c.owner.freezes(about.Name)
	c.KeepOnRemoval = c.owner.policy.keepsObjects() || c.owner.deletesInReverse || !c.cascades() || c.lineage.Keep
	if written.PreserveResourcesOnDeletion {
		c.KeepOnRemoval = true
		c.warnf("spec.syncPolicy.preserveResourcesOnDeletion", "Argo CD reads this only in an ApplicationSet's own syncPolicy; here too it keeps the objects of a removed app")
	}

	mayPrune, createNamespace, err := c.syncOptions()
	if err == nil {
		createNamespace, err = c.manageNamespace(createNamespace)
	}
	// Only a parent gives a wave any meaning. A set's apps have none, and with roots the parent gets the warning.
	if _, ordered := about.Annotations[manifest.ArgoWave]; ordered && c.owner.set.Standalone != nil && !c.lineage.Rooted {
		c.warnf("metadata.annotations", "a sync-wave on an Application does not order apps; dependsOn in an AppSet or App does")
	}
	prune = prune && mayPrune && !c.owner.policy.freezesApps()
	return v1alpha1.SyncPolicy{Prune: &prune, SelfHeal: &selfHeal, CreateNamespace: &createNamespace, Manual: &manual, AllowEmpty: &allowEmpty}, err
}

// cascades reports whether Argo CD would delete the app's objects once the Application is gone from the repo.
func (c *conversion) cascades() bool {
	about := c.from.Metadata
	// An app of apps does not delete an Application with one of these.
	for option := range strings.SplitSeq(about.Annotations[manifest.ArgoSyncOptions], ",") {
		if name, value, _ := strings.Cut(strings.TrimSpace(option), "="); (name == "Prune" || name == "Delete") && value != "true" {
			return false
		}
	}
	if len(about.Finalizers) == 0 {
		return c.owner.set.Standalone == nil // A set adds the finalizer where there is no other.
	}
	return slices.ContainsFunc(about.Finalizers, func(finalizer string) bool {
		return slices.Contains([]string{resourcesFinalizer, resourcesFinalizer + "/foreground", resourcesFinalizer + "/background"}, finalizer)
	})
}
