package evaluate

import (
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/template"
)

// rowsChooseProject reports whether a set's rows say which project their apps are in.
func rowsChooseProject(set *controlrepo.AppSet) bool {
	isOpen := func(written *document.Node) bool {
		return written == nil || strings.Contains(written.Get("spec", "project").Text(), "{{")
	}
	if len(set.Templates) == 0 {
		return isOpen(set.Node.Get("spec", "template"))
	}
	return slices.ContainsFunc(set.Generators, (*generator.Generator).PrintsApps) ||
		slices.ContainsFunc(set.Templates, func(one *template.Tree) bool { return one == nil || isOpen(one.Node) })
}
