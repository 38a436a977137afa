package summary

import (
	"slices"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Censor masks a cluster's secret keys in what its agent says. The agent gets them as plain values, and cannot tell
// which they are.
type Censor struct {
	keys values.Map
	// secrets are found on first use, as most clusters have nothing to say.
	secrets *mask.Secrets
}

// Censor returns that of a cluster.
func (f Fleet) Censor(name string) *Censor {
	if cluster := f.State.Cluster(name); cluster != nil {
		return &Censor{keys: cluster.Keys}
	}
	return new(Censor)
}

// Text masks one message.
func (c *Censor) Text(message string) string {
	if message == "" {
		return ""
	}
	if c.secrets == nil {
		c.secrets = new(mask.Secrets)
		c.secrets.AddDocument(c.keys)
	}
	return c.secrets.Text(message)
}

// app leaves the report as it is, since that is shared.
func (c *Censor) app(reported *v1alpha1.AppStatus) *v1alpha1.AppStatus {
	if reported == nil || reported.Message == "" && reported.HealthMessage == "" && len(reported.Warnings) == 0 {
		return reported
	}
	masked := *reported
	masked.Message, masked.HealthMessage, masked.Warnings = c.Text(masked.Message), c.Text(masked.HealthMessage), slices.Clone(masked.Warnings)
	for i, warning := range masked.Warnings {
		masked.Warnings[i] = c.Text(warning)
	}
	return &masked
}
