package argo

import (
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const optionsField = "spec.syncPolicy.syncOptions"

// guardOption is a sync option that can protect something.
type guardOption struct {
	protecting string
	harmless   []string
}

var guardOptions = map[string]guardOption{
	"Prune":                  {"false", []string{"true"}},
	"Delete":                 {"false", []string{"true"}},
	"PrunePropagationPolicy": {"orphan", []string{"foreground", "background"}},
	"FailOnSharedResource":   {"true", []string{"false"}},
}

// otherOptions ask for what the agent does anyway, or for a way of applying that ends in the same objects, unless
// syncOptions says otherwise.
var otherOptions = []string{
	"Validate", "ServerSideApply", "ClientSideApplyMigration", "DisableClientSideApplyMigration", "ApplyOutOfSyncOnly", "PruneLast",
	"RespectIgnoreDifferences", "SkipDryRunOnMissingResource", "CreateNamespace", "Replace", "Force",
}

var allOptions = slices.AppendSeq(slices.Clone(otherOptions), maps.Keys(guardOptions))

func (c *conversion) syncOptions() (mayPrune, createNamespace bool, err error) {
	mayPrune = true
	for _, option := range c.from.Spec.SyncPolicy.SyncOptions {
		switch option {
		case "CreateNamespace=true":
			createNamespace = true
		case "CreateNamespace=false":
			createNamespace = false
		case "FailOnSharedResource=true":
			c.Exclusive = true
		case "Prune=false":
			mayPrune = false
		case "Delete=false":
			c.KeepOnRemoval = true
		case "Prune=confirm", "PrunePropagationPolicy=orphan":
			mayPrune = false
			c.warnf(optionsField, "%s is not supported, so nothing is pruned; delete what is listed as retained by hand", option)
		case "Delete=confirm":
			c.KeepOnRemoval = true
			c.warnf(optionsField, "%s is not supported, so the objects stay when the app is removed; delete them by hand", option)
		case "Replace=true", "Force=true":
			c.warnf(optionsField, `%s is not supported, and objects are applied in place; annotate one that must be recreated %s: "true"`, option, v1alpha1.AnnotationRecreate)
		default:
			if err := c.otherOption(option); err != nil {
				return false, false, err
			}
		}
	}
	return mayPrune, createNamespace, nil
}

// otherOption refuses what looks like a protection that is written wrongly, which Argo CD would pass over.
func (c *conversion) otherOption(option string) error {
	for part := range strings.SplitSeq(option, ",") {
		name, value, _ := strings.Cut(part, "=")
		meant, near := values.Nearest(strings.TrimSpace(name), slices.Values(allOptions))
		if guard, guards := guardOptions[meant]; near && guards && !slices.Contains(guard.harmless, strings.ToLower(strings.TrimSpace(value))) {
			return document.FieldErrorf(optionsField, "%q is not a sync option, and would protect nothing; did you mean %s=%s, as an item of its own?", option, meant, guard.protecting)
		}
	}
	if name, _, _ := strings.Cut(option, "="); !slices.Contains(allOptions, name) {
		c.warnf(optionsField, "%q is not a sync option, and has no effect%s", option, values.SuggestIfLikely(name, slices.Values(allOptions)))
	}
	return nil
}

// manageNamespace takes whether the app asks for its namespace to be created, and returns whether it is.
func (c *conversion) manageNamespace(create bool) (bool, error) {
	const field = "spec.syncPolicy.managedNamespaceMetadata"
	name, written := c.from.Spec.Destination.Namespace, c.from.Spec.SyncPolicy.ManagedNamespaceMetadata
	permitted := name == "" || allowsNamespaceObject(c.Permit, name)
	switch {
	case len(written.Labels)+len(written.Annotations) == 0:
		if create && !permitted {
			c.warnf(optionsField, "the namespace must exist already, as in Argo CD, since the app's project or cluster allows it no Namespace")
		}
		return create && permitted, nil
	case !create || name == "":
		return false, document.FieldErrorf(field, "it needs the sync option CreateNamespace=true and a destination namespace, or the app would run without it")
	case !permitted:
		return false, document.FieldErrorf(field, "the app's project or cluster does not allow it the Namespace %s; see clusterResourceWhitelist", name)
	}
	c.NamespaceMetadata = &written
	return true, nil
}
