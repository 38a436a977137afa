// Package generator turns the generators of an AppSet, or of a document in another Dialect, into rows. A failure
// becomes a failed row in the place of those that are unknown, so that it is never taken for emptiness.
package generator

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// The keys that generators are written under.
const (
	kindList     = "list"
	kindClusters = "clusters"
	kindGit      = "git"
	kindMatrix   = "matrix"
	kindMerge    = "merge"
	kindPlugin   = "plugin"
	kindExec     = "exec"
	kindScript   = "script"

	kindPullRequest = "pullRequest"
	kindSCMProvider = "scmProvider"
)

var specTypes = map[string]reflect.Type{
	kindList:     reflect.TypeFor[v1alpha1.ListGenerator](),
	kindClusters: reflect.TypeFor[v1alpha1.ClustersGenerator](),
	kindGit:      reflect.TypeFor[v1alpha1.GitGenerator](),
	kindMatrix:   reflect.TypeFor[v1alpha1.MatrixGenerator](),
	kindMerge:    reflect.TypeFor[v1alpha1.MergeGenerator](),
	kindPlugin:   reflect.TypeFor[v1alpha1.PluginGenerator](),
	kindExec:     reflect.TypeFor[v1alpha1.ExecGenerator](),
	kindScript:   reflect.TypeFor[v1alpha1.ScriptGenerator](),

	kindPullRequest: reflect.TypeFor[v1alpha1.PullRequestGenerator](),
	kindSCMProvider: reflect.TypeFor[v1alpha1.SCMProviderGenerator](),
}

// Generator is a compiled generator. It is safe for concurrent use.
type Generator struct {
	dialect *Dialect
	kind    string
	// entry is the item of the list of generators, and node what it has under the kind.
	entry, node *document.Node
	// place is the index of each generator on the way from the outermost to this one.
	place string
	// spec is the generator less its selector, values and children, which are templated at other times.
	spec   *template.Tree
	values *template.Tree
	// inner filters before values are added, and beside after.
	inner, beside *template.Tree
	children      []*Generator

	// dependent says that the rows differ with the row so far, and remote that getting them may take a while.
	dependent, remote bool
}

// Compile compiles one entry of an AppSet's generators. An error is a v1alpha1.Problem.
func Compile(entry *document.Node, dialect *Dialect) (*Generator, error) {
	return compile(entry, dialect, "", false)
}

// compile compiles an entry. Unless it has a row so far, only its values are templates.
func compile(entry *document.Node, dialect *Dialect, place string, hasOuter bool) (*Generator, error) {
	kind, err := kindOf(entry)
	if err != nil {
		return nil, err
	}
	g := &Generator{dialect: dialect, kind: kind, entry: entry, node: entry.Get(kind), place: place}
	if g.node.IsNull() {
		g.node = &document.Node{File: entry.File, Line: entry.Line, Value: values.Map{}}
	} else if g.node.Map() == nil {
		return nil, g.node.Errorf("%s must be a map, not %s", kind, values.Describe(g.node.Value))
	}
	if err := cmp.Or(g.checkProvider(), g.compileParts(hasOuter)); err != nil {
		return nil, err
	}
	if kind == kindMatrix || kind == kindMerge {
		if err := g.compileChildren(hasOuter); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func kindOf(entry *document.Node) (string, error) {
	var written []string
	for _, field := range entry.Fields {
		if specTypes[field.Key] != nil {
			written = append(written, field.Key)
		}
	}
	switch len(written) {
	case 1:
		return written[0], nil
	case 0:
		return "", entry.Errorf("a generator needs one of %v", slices.Sorted(maps.Keys(specTypes)))
	default:
		return "", entry.Errorf("one entry has the generators %s; give each its own entry, or put them in a matrix", strings.Join(written, " and "))
	}
}

func (g *Generator) compileParts(hasOuter bool) error {
	var withOuter template.Dialect
	if hasOuter {
		withOuter = g.dialect.Fields
	}
	selectorType := reflect.TypeFor[metav1.LabelSelector]()
	for _, part := range []struct {
		tree    **template.Tree
		node    *document.Node
		into    reflect.Type
		dialect template.Dialect
	}{
		{&g.spec, g.node.Without("selector", ValuesKey, "generators"), specTypes[g.kind], withOuter},
		{&g.inner, g.node.Get("selector"), selectorType, withOuter},
		{&g.beside, g.entry.Get("selector"), selectorType, withOuter},
		{&g.values, g.node.Get(ValuesKey), nil, g.dialect.Values},
	} {
		if part.node.IsNull() {
			continue
		}
		tree, err := template.Compile(part.node, part.into, part.dialect)
		if err != nil {
			return err
		}
		*part.tree = tree
		g.dependent = g.dependent || hasOuter && !tree.IsConstant()
	}
	g.dependent = g.dependent || hasOuter && (g.kind == kindExec || g.kind == kindScript || g.dialect.Interpolate != nil)
	g.remote = g.kind == kindPlugin || g.kind == kindExec || g.node.Get("repoURL") != nil || g.node.Get("repoURLs") != nil
	g.remote = g.remote || g.kind == kindPullRequest || g.kind == kindSCMProvider
	return nil
}

func (g *Generator) compileChildren(hasOuter bool) error {
	written := g.node.Get("generators")
	if !written.IsList() || len(written.Items) == 0 {
		return g.node.Errorf("%s needs a list of generators", g.kind)
	} else if len(written.Items) > limit.ChildGenerators {
		return g.node.Errorf("%s is over the limit of %d generators", g.kind, limit.ChildGenerators)
	}
	for i, entry := range written.Items {
		child, err := compile(entry, g.dialect, g.place+"/"+strconv.Itoa(i), hasOuter || g.kind == kindMatrix && i > 0)
		if err != nil {
			return err
		}
		g.children = append(g.children, child)
		g.dependent = g.dependent || hasOuter && child.dependent
		g.remote = g.remote || child.remote
	}
	return nil
}

// interpolated returns the generator as it is for a row so far, in a dialect that rewrites generators.
func (g *Generator) interpolated(row *Row) (*Generator, error) {
	outer, _ := row.Keys()
	if g.dialect.Interpolate == nil || len(outer) == 0 {
		return g, nil
	}
	var spec *document.Node
	var err error
	if row.hasForeignBraces() {
		spec, err = g.interpolateOnce(outer)
	} else {
		spec, err = g.dialect.Interpolate(g.kind, g.node, outer)
	}
	if err != nil || spec == g.node {
		return g, err
	}
	return compile(g.entry.With(g.kind, spec), g.dialect, g.place, true)
}

// PrintsApps reports whether a row may be a whole App, which needs no template.
func (g *Generator) PrintsApps() bool {
	return g.kind == kindExec || g.kind == kindScript || slices.ContainsFunc(g.children, (*Generator).PrintsApps)
}
