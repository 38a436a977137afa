package appspec

import (
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Kind says how a source is rendered.
type Kind string

// The kinds of source.
const (
	KindHelm      Kind = "helm"
	KindKustomize Kind = "kustomize"
	KindDirectory Kind = "directory"
)

// Source is a source whose files have been found and packed.
type Source struct {
	// Kind is empty for a source that only lends its files to others, as $ref.
	Kind Kind `json:"kind,omitempty"`
	// Bundles together hold the files. What many clusters share is packed apart from what one has alone.
	// A chart's value files have a bundle each, in rising precedence.
	Bundles []digest.Digest `json:"bundles,omitempty"`
	// Withholds says that a chart lacks files which it may try to read, and which an older agent would read as empty.
	Withholds bool `json:"withholds,omitempty" level:"2"`
	// MapsRemotes says that source.kustomize or origin annotations name remote bases or files by URL, which the agent must look up in the bundles.
	MapsRemotes bool `json:"mapsRemotes,omitempty" level:"2"`
	// Numbers is set only for a chart whose inline values need it.
	Numbers Numbers `json:"numbers,omitempty" level:"2"`
	// Charts are those that the source's kustomizations inflate, in the order in which Bundles has their inflations.
	Charts []Chart `json:"charts,omitempty" level:"2"`
	// Encrypted are the files that the agent must decrypt, sorted by name.
	Encrypted []EncryptedFile `json:"encrypted,omitempty" level:"2"`
}

// Effective returns source.kustomize without its capabilities if there is no chart to see them, so that such a spec keeps
// its bytes and its level.
func (s Source) Effective(options *v1alpha1.Kustomize) *v1alpha1.Kustomize {
	if options == nil || len(s.Charts) > 0 || options.KubeVersion == "" && len(options.APIVersions) == 0 {
		return options
	}
	rest := *options
	rest.KubeVersion, rest.APIVersions = "", nil
	return &rest
}

// Chart is a chart that a kustomization inflates. It travels apart, so that a change of its values does not resend it.
type Chart struct {
	Bundle digest.Digest `json:"bundle"`
	// Values holds the valuesFile, if that is a file which comes with the chart.
	Values digest.Digest `json:"values,omitzero"`
	// Dir is the chart's directory in the repo, and empty for a remote chart.
	Dir string `json:"dir,omitempty"`
}

// Bundles returns the digests of the chart's files.
func (c Chart) Bundles() []digest.Digest {
	if c.Values.IsZero() {
		return []digest.Digest{c.Bundle}
	}
	return []digest.Digest{c.Bundle, c.Values}
}
