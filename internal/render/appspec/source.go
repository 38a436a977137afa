package appspec

import "github.com/hubward/hubward/internal/data/digest"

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
	// Numbers is set only for a chart whose inline values need it.
	Numbers Numbers `json:"numbers,omitempty" level:"2"`
}
