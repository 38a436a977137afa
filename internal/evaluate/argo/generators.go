package argo

import (
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/template"
)

const (
	kindList   = "list"
	kindGit    = "git"
	kindMatrix = "matrix"
	kindMerge  = "merge"
)

var generatorKinds = []string{kindList, "clusters", kindGit, kindMatrix, kindMerge, "plugin", "pullRequest", "scmProvider"}

func kindsOf(entry *document.Node) []string {
	return slices.DeleteFunc(slices.Clone(generatorKinds), func(kind string) bool { return entry.Get(kind).IsNull() })
}

func (c *compiled) compileGenerators(spec *document.Node) error {
	if err := generator.RefuseProviders(spec.Get("generators")); err != nil {
		return err
	}
	dialect := c.dialect()
	for _, node := range spec.Get("generators").Items {
		if err := c.checkEntry(node, false); err != nil {
			return err
		}
		// At the top, one entry may have several generators, which share its selector.
		for _, kind := range kindsOf(node) {
			merged, err := mergeTemplates(node.Get(kind, "template"), spec.Get("template"))
			if err != nil {
				return err
			}
			tree, err := template.Compile(merged, nil, c.language)
			if err != nil {
				return err
			}
			compiled, err := generator.Compile(convertEntry(node, kind), dialect)
			if err != nil {
				return err
			}
			c.set.Generators, c.set.Templates = append(c.set.Generators, compiled), append(c.set.Templates, tree)
		}
	}
	return nil
}

var lackingGenerators = map[string]string{
	"clusterDecisionResource": "use the clusters generator with a selector, or a plugin generator",
}

// checkEntry finds the mistakes that do not depend on any row.
func (c *compiled) checkEntry(node *document.Node, nested bool) error {
	for _, field := range node.Fields {
		if alternative, lacking := lackingGenerators[field.Key]; lacking && !field.Node.IsNull() {
			return document.Errorf(node.File, field.Line, "the %s generator is not supported: %s", field.Key, alternative)
		}
	}
	kinds := kindsOf(node)
	switch {
	case len(kinds) == 0:
		return node.Errorf("a generator needs one of %v; write clusters: {} for every cluster", generatorKinds)
	case len(kinds) > 1 && nested:
		return node.Errorf("one entry has the generators %v; give each its own entry", kinds)
	}
	for _, kind := range kinds {
		if spec := node.Get(kind); spec.Map() == nil {
			return spec.Errorf("%s must be a map, not %s", kind, values.Describe(spec.Value))
		}
		if own := node.Get(kind, "template"); nested && !isZero(own) {
			c.warnf(own, "the template of a nested generator has no effect, as in Argo CD; move it to the outermost generator")
		}
		if kind != kindMatrix && kind != kindMerge {
			continue
		}
		children := node.Get(kind, "generators")
		switch {
		case !children.IsList() || len(children.Items) < 2:
			return node.Errorf("%s needs at least two generators", kind)
		case kind == kindMatrix && len(children.Items) > 2:
			return node.Errorf("a matrix has exactly two generators, as in Argo CD; nest one matrix in another")
		}
		for _, child := range children.Items {
			if err := c.checkEntry(child, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// convertEntry writes one generator of a checked entry as an AppSet would.
func convertEntry(entry *document.Node, kind string) *document.Node {
	spec := withoutNulls(entry.Get(kind)).Without("template")
	switch kind {
	case kindList:
		spec = convertItems(spec, "elements", func(element *document.Node) *document.Node {
			if element.IsNull() {
				return &document.Node{File: element.File, Line: element.Line, Value: values.Map{}}
			}
			return element
		})
	case kindGit:
		// Directories win, and an empty list is as none. Repos are polled alike, whatever a generator asks for.
		if spec = spec.Without("requeueAfterSeconds"); !isEmptyList(spec.Get("directories")) {
			spec = spec.Without("files")
		} else if spec = spec.Without("directories"); isEmptyList(spec.Get("files")) {
			spec = spec.Without("files")
		}
	case kindMatrix, kindMerge:
		spec = convertItems(spec, "generators", func(child *document.Node) *document.Node { return convertEntry(child, kindsOf(child)[0]) })
	}
	others := slices.DeleteFunc(slices.Clone(generatorKinds), func(other string) bool { return other == kind })
	return convertSelector(entry.Without(others...).With(kind, convertSelector(spec)))
}

func isEmptyList(node *document.Node) bool {
	return node == nil || node.IsList() && len(node.Items) == 0
}

func convertItems(spec *document.Node, field string, convert func(*document.Node) *document.Node) *document.Node {
	list := spec.Get(field)
	if !list.IsList() {
		return spec
	}
	items := make([]*document.Node, len(list.Items))
	for i, item := range list.Items {
		items[i] = convert(item)
	}
	return spec.With(field, document.NewList(list.File, list.Line, items))
}

func convertSelector(owner *document.Node) *document.Node {
	selector := owner.Get("selector")
	if labels := selector.Get("matchLabels"); labels.Map() != nil {
		return owner.With("selector", selector.With("matchLabels", withoutNulls(labels)))
	}
	return owner
}

// withoutNulls drops what the API server would have dropped before Argo CD saw it.
func withoutNulls(members *document.Node) *document.Node {
	fields := slices.DeleteFunc(slices.Clone(members.Fields), func(field document.Field) bool { return field.Node.IsNull() })
	kept, _ := document.NewMap(members.File, members.Line, fields) // The keys were distinct before.
	return kept
}
