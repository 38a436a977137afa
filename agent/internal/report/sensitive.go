package report

import (
	"slices"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func publicTexts(a *model.App, texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = a.Public(text)
	}
	return texts
}

func publicStatus(a *model.App, status v1alpha1.AppStatus) v1alpha1.AppStatus {
	status.Message, status.HealthMessage, status.Warnings = a.Public(status.Message), a.Public(status.HealthMessage), publicTexts(a, status.Warnings)
	return status
}

func publicPlan(c *model.Cluster, plan v1alpha1.Plan) v1alpha1.Plan {
	concernsSensitive := false
	for _, name := range plan.Apps {
		if a := c.Apps[name]; a != nil && a.IsSensitive() {
			plan.Reasons, concernsSensitive = publicTexts(a, plan.Reasons), true
		}
	}
	if concernsSensitive {
		plan.Objects = slices.Clone(plan.Objects)
		for i := range plan.Objects {
			if a := c.Apps[plan.Objects[i].App]; a != nil {
				plan.Objects[i] = a.PublicRef(plan.Objects[i])
			}
		}
	}
	return plan
}

// withheldAnswer lists a sensitive app's objects, and has nothing of their manifests.
func (l *Listing) withheldAnswer() *v1alpha1.AppObjects {
	for i := range l.objects {
		upkeep := withKeptFields(l.objects[i].Upkeep, l.applied[l.wanted[i].Key()])
		upkeep.ReplicasWithheld, upkeep.Replicas = upkeep.Replicas != nil, nil
		l.objects[i].Upkeep = upkeep
	}
	return &v1alpha1.AppObjects{Objects: l.objects, Sensitive: true}
}
