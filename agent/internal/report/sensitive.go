package report

import (
	"slices"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// The name that Kustomize gives to a Secret ends in a hash of its content. These functions keep that from the hub.

func withoutHashes(texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = mask.ContentHashes(text)
	}
	return texts
}

func statusWithoutHashes(status v1alpha1.AppStatus) v1alpha1.AppStatus {
	status.Message, status.HealthMessage = mask.ContentHashes(status.Message), mask.ContentHashes(status.HealthMessage)
	status.Warnings = withoutHashes(status.Warnings)
	return status
}

func planWithoutHashes(c *model.Cluster, plan v1alpha1.Plan) v1alpha1.Plan {
	if !slices.ContainsFunc(plan.Apps, func(app string) bool { return isSensitive(c, app) }) {
		return plan
	}
	plan.Reasons, plan.Objects = withoutHashes(plan.Reasons), slices.Clone(plan.Objects)
	for i := range plan.Objects {
		if object := &plan.Objects[i]; isSensitive(c, object.App) {
			object.Name = mask.ContentHashes(object.Name)
		}
	}
	return plan
}

func isSensitive(c *model.Cluster, app string) bool {
	return c.Apps[app] != nil && c.Apps[app].IsSensitive()
}

// withheldAnswer lists a sensitive app's objects, and has nothing of their manifests.
func (l *Listing) withheldAnswer() *v1alpha1.AppObjects {
	for i := range l.objects {
		object := &l.objects[i]
		object.Name, object.HealthMessage = mask.ContentHashes(object.Name), mask.ContentHashes(object.HealthMessage)
		object.Upkeep = withKeptFields(object.Upkeep, l.applied[l.wanted[i].Key()])
		object.Upkeep.ReplicasWithheld, object.Upkeep.Replicas = object.Upkeep.Replicas != nil, nil
	}
	return &v1alpha1.AppObjects{Objects: l.objects, Sensitive: true}
}
