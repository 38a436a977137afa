package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// prepare returns a render's objects and hooks, ready to apply and in order.
func (j *job) prepare(result *render.Result) (objects []state.Object, hooks []state.Hook, err error) {
	autoscaled, agents := autoscaledIn(result.Objects), j.agentRBAC(result.Objects)
	objects = make([]state.Object, 0, len(result.Objects))
	for _, rendered := range result.Objects {
		object, err := j.object(rendered)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", object.Ref, err)
		}
		object.Autoscaled = autoscaled[manifest.Key{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}]
		if agents[object.Key()] {
			object.Prune = state.PruneNever
		}
		objects = append(objects, object)
	}
	for _, rendered := range result.Hooks {
		hook, err := j.hook(rendered)
		if err != nil {
			return nil, nil, fmt.Errorf("hook %s: %w", hook.Ref, err)
		}
		hooks = append(hooks, hook)
	}
	if j.content.ArgoCD {
		hooks = lastOfEachName(hooks)
	}
	bringForward(objects, result.Objects, hooks)
	slices.SortStableFunc(objects, func(a, b state.Object) int { return state.ApplyOrder(&a, &b) })
	slices.SortStableFunc(hooks, state.HookOrder)
	return objects, hooks, nil
}

func (j *job) hook(rendered render.Hook) (state.Hook, error) {
	hook := state.Hook{
		Phases: rendered.Phases, Weight: rendered.Weight, DeletePolicies: rendered.DeletePolicies,
		Generated: rendered.Object.GetName() == "", Manner: rendered.Manner,
	}
	if hook.Generated {
		rendered.Object.SetName(rendered.Object.GetGenerateName())
	}
	var err error
	hook.Object, err = j.object(rendered.Object)
	return hook, err
}

func (j *job) object(rendered *unstructured.Unstructured) (object state.Object, err error) {
	object.Ref = refOf(rendered)
	if j.access.IsHubwards(rendered) {
		return object, errors.New("an app may not write the agent's own Secrets")
	} else if err := j.checkKeys(rendered); err != nil {
		return object, err
	}
	metadata, _ := rendered.Object["metadata"].(map[string]any)
	fillBlanks(metadata, "annotations")
	fillBlanks(metadata, "labels")
	directives := render.DirectivesOf(j.specToRender(), rendered)
	object.Order = state.OrderOf(object.Ref, directives)
	object.Prune = state.PruneRuleOf(rendered)
	object.Recreate = directives.Recreate
	object.MetadataOnly = manifest.IsMetadataOnly(rendered)
	ttl, _, _ := unstructured.NestedFieldNoCopy(rendered.Object, "spec", "ttlSecondsAfterFinished")
	object.Expires = ttl != nil && object.Is(state.JobKind)
	object.Encoded = j.encodedKeys(object.Key())
	object.Ignore = j.ignoredIn(&object, rendered)

	apply.DropServerSet(rendered)
	if err := unstructured.SetNestedField(rendered.Object, j.Agent, "metadata", "labels", apply.LabelAgent); err != nil {
		return object, err
	}
	object.Manifest, err = json.Marshal(rendered.Object)
	object.Hash = digest.Of(object.Manifest)
	return object, err
}

func refOf(object *unstructured.Unstructured) state.Ref {
	kind := object.GroupVersionKind()
	return state.Ref{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// fillBlanks takes the nulls out of labels or annotations, in which manifest.Parse allows only those and strings.
func fillBlanks(metadata map[string]any, field string) {
	members, isMap := metadata[field].(map[string]any)
	if !isMap {
		delete(metadata, field)
	}
	for name, value := range members {
		if value == nil {
			members[name] = ""
		}
	}
}

// autoscaledIn returns what the autoscalers among the objects target, as keys without a group.
func autoscaledIn(objects []*unstructured.Unstructured) map[manifest.Key]bool {
	targets := map[manifest.Key]bool{}
	for _, object := range objects {
		if object.GetKind() == state.AutoscalerKind.Kind || object.GetKind() == "ScaledObject" {
			kind, name := apply.ScaleTarget(object)
			targets[manifest.Key{Kind: kind, Namespace: object.GetNamespace(), Name: name}] = true
		}
	}
	return targets
}

// agentRBAC returns the bindings that give the agent its permissions, and their roles. An app may manage
// the agent itself, but pruning these would lock it out.
func (j *job) agentRBAC(objects []*unstructured.Unstructured) map[manifest.Key]bool {
	own := map[manifest.Key]bool{}
	for _, object := range objects {
		subjects, _ := object.Object["subjects"].([]any)
		if object.GroupVersionKind().Group != rbacv1.GroupName || !slices.ContainsFunc(subjects, func(item any) bool {
			subject, _ := item.(map[string]any)
			return subject["kind"] == rbacv1.ServiceAccountKind && subject["namespace"] == j.Agent
		}) {
			continue
		}
		role := manifest.Key{Group: rbacv1.GroupName}
		role.Kind, _, _ = unstructured.NestedString(object.Object, "roleRef", "kind")
		role.Name, _, _ = unstructured.NestedString(object.Object, "roleRef", "name")
		if role.Kind == "Role" {
			role.Namespace = object.GetNamespace()
		}
		own[manifest.KeyOf(object)], own[role] = true, true
	}
	return own
}
