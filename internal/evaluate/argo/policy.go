package argo

import (
	"slices"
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

// harmlessOptions ask for what the agent does anyway, or for a way of applying that ends in the same objects.
var harmlessOptions = []string{
	"Validate", "ServerSideApply", "ClientSideApplyMigration", "DisableClientSideApplyMigration", "ApplyOutOfSyncOnly", "PruneLast",
	"RespectIgnoreDifferences", "SkipDryRunOnMissingResource", "FailOnSharedResource", "PrunePropagationPolicy", "Prune", "Delete",
}

// syncPolicy also decides the app's wave, and whether its objects outlive it.
func (c *conversion) syncPolicy() v1alpha1.SyncPolicy {
	written, about := c.from.Spec.SyncPolicy, c.from.Metadata
	var prune, selfHeal, allowEmpty, createNamespace bool
	manual := true
	if automated := written.Automated; automated != nil && (automated.Enabled == nil || *automated.Enabled) {
		manual, prune, selfHeal, allowEmpty = false, automated.Prune, automated.SelfHeal, automated.AllowEmpty
	}
	if c.owner.steps != nil {
		manual = !c.placeInStep()
	}
	manual = manual || about.Annotations[skipReconcileAnnotation] == "true"
	c.KeepOnRemoval = c.owner.policy.keepsObjects() || !c.cascades()

	const field = "spec.syncPolicy.syncOptions"
	for _, option := range written.SyncOptions {
		switch name, value, _ := strings.Cut(option, "="); {
		case name == "CreateNamespace":
			createNamespace = value == "true"
		case option == "Prune=false":
			prune = false
		case option == "Delete=false":
			c.KeepOnRemoval = true
		case option == "Prune=confirm", option == "PrunePropagationPolicy=orphan":
			prune = false
			c.warnf(field, "%s is not supported, so nothing is pruned; delete what is listed as retained by hand", option)
		case option == "Delete=confirm":
			c.KeepOnRemoval = true
			c.warnf(field, "%s is not supported, so the objects stay when the app is removed; delete them by hand", option)
		case option == "Replace=true", option == "Force=true":
			c.warnf(field, `%s is not supported, and objects are applied in place; annotate one that must be recreated %s: "true"`, option, v1alpha1.AnnotationRecreate)
		case name != "Replace" && name != "Force" && !slices.Contains(harmlessOptions, name):
			c.warnf(field, "%q is not a sync option, and has no effect", option)
		}
	}
	if hasContent(written.ManagedNamespaceMetadata) {
		c.warnf("spec.syncPolicy.managedNamespaceMetadata", "it is not supported, and the namespace gets no labels or annotations; add a Namespace to the app's manifests")
	}
	if _, ordered := about.Annotations[manifest.ArgoWave]; ordered {
		c.warnf("metadata.annotations", "a sync-wave on an Application does not order apps; dependsOn in an AppSet or App does")
	}
	prune = prune && !c.owner.policy.freezesApps()
	return v1alpha1.SyncPolicy{Prune: &prune, SelfHeal: &selfHeal, CreateNamespace: &createNamespace, Manual: &manual, AllowEmpty: &allowEmpty}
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
