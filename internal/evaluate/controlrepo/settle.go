package controlrepo

import (
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// SourceFiles is what one source of an app points to. The app is made anew when any answer changes.
type SourceFiles interface {
	// Read returns a file in the source's directory, and whether it is there.
	Read(name string) (data []byte, found bool, err error)
	// Has reports whether anything in the source's directory fits a pattern.
	Has(glob string) (bool, error)
	// Revision returns the commit, or a chart's version. It is empty for files that are not a commit.
	Revision() (string, error)
}

// Settled is what an app's sources come to once their files have had their say.
type Settled struct {
	// Sources is nil where they stay as they were.
	Sources   []v1alpha1.Source
	Overrides []Override
	// Warnings are as in Finished.
	Warnings []error
	// Stands, if set, reports whether what else the app was made from is still the same in a later evaluation.
	Stands func() bool
}

// Override is a file that was merged over a source.
type Override struct {
	// Field is the path of the source in the app.
	Field []string
	Node  *document.Node
}
