package argo

import (
	"reflect"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// compiled is all of a document that does not depend on the cluster map. Only its templater's cache changes.
type compiled struct {
	set      controlrepo.AppSet
	warnings []v1alpha1.Problem

	// The rest are an ApplicationSet's.
	templater
	// namespace is that of the Applications that Argo CD would make.
	namespace string
	policy    setPolicy
	// pinned are the apps of which the set leaves some content alone. An empty name is all.
	pinned           []string
	deletesInReverse bool
	patch            *template.Tree
	// steps is nil without RollingSync.
	steps []values.Selector
}

func compile(written *document.Node) *compiled {
	c := &compiled{}
	var node *document.Node
	var err error
	if written.Get("kind").Text() == kindApplication {
		node, err = asYAML11(written.Without("status", "operation"), reflect.TypeFor[application]())
		c.set.Standalone = node
	} else {
		if name := written.Get("metadata", "name").Text(); values.CheckName(name) == nil {
			c.set.Name = name
		}
		if node, err = asYAML11(written.Without("status"), reflect.TypeFor[applicationSet]()); err == nil {
			node, c.warnings = withoutStrayNodes(node, reflect.TypeFor[applicationSet]())
			c.set.Node = node
			err = c.compileSet(node)
		}
	}
	if err != nil {
		c.set = controlrepo.AppSet{Name: c.set.Name, Node: written, Err: written.Blame(err)}
		return c
	}
	c.set.Node, c.set.Hash = node, values.HashOf(node.Value)
	return c
}

func (c *compiled) warnf(node *document.Node, format string, args ...any) {
	c.warnings = append(c.warnings, node.Warningf(format, args...))
}

func (c *compiled) compileSet(node *document.Node) error {
	var written applicationSet
	if err := document.DecodeTemplate(node.Value, &written); err != nil {
		return err
	}
	if err := values.CheckName(written.Metadata.Name); err != nil {
		return document.FieldErrorf("metadata.name", "%v", err)
	}
	if err := controlrepo.CheckSetMetadata(node); err != nil {
		return err
	}
	c.namespace = written.Metadata.Namespace
	spec := node.Get("spec")
	switch {
	case !spec.Get("generators").IsList():
		return document.FieldErrorf("spec.generators", "a list of generators is required")
	case spec.Get("template").Map() == nil:
		return document.FieldErrorf("spec.template", "a template is required")
	}
	// The settings are no templates, so a template in one of them must not pass for its default.
	if err := document.Decode(values.Map{"spec": spec.Without("generators", "template").Value}, new(applicationSet)); err != nil {
		return err
	}
	var err error
	if c.language, err = newLanguage(written.Spec.GoTemplate, written.Spec.GoTemplateOptions); err != nil {
		return err
	}
	if written.Spec.TemplatePatch != "" {
		if c.patch, err = template.CompileString(spec.Get("templatePatch"), template.Text, c.language); err != nil {
			return err
		}
	}
	if err := c.compilePolicy(&written.Spec, spec); err != nil {
		return err
	}
	if err := c.compileStrategy(written.Spec.Strategy, spec.Get("strategy")); err != nil {
		return err
	}
	return c.compileGenerators(spec)
}

func (c *compiled) compilePolicy(written *setSpec, spec *document.Node) error {
	policy := written.SyncPolicy
	c.policy = policy
	if !slices.Contains([]string{"", "sync", createOnly, createUpdate, createDelete}, policy.ApplicationsSync) {
		return document.FieldErrorf("spec.syncPolicy.applicationsSync", "must be sync, %s, %s or %s, not %q",
			createOnly, createUpdate, createDelete, policy.ApplicationsSync)
	}
	if policy.freezesApps() {
		c.warnf(spec.Get("syncPolicy", "applicationsSync"),
			"with applicationsSync: %s the apps are manual and never prune, so that no change of the template reaches them unasked", policy.ApplicationsSync)
	}
	for _, edits := range written.IgnoreApplicationDifferences {
		if edits.pinsContent() {
			c.pinned = append(c.pinned, edits.Name)
		}
	}
	for _, field := range []string{"ignoreApplicationDifferences", "preservedFields"} {
		effect := "has no effect"
		if field != "preservedFields" && c.pinned != nil {
			effect = "makes the apps manual whose sources or destination it covers"
		}
		if node := spec.Get(field); !node.IsNull() {
			c.warnf(node, "%s %s, since there are no Application objects to edit; commit such edits, for example through a merge generator", field, effect)
		}
	}
	return nil
}

// templates returns where the document's apps are written.
func (c *compiled) templates() []*document.Node {
	if c.set.Standalone != nil {
		return []*document.Node{c.set.Standalone}
	}
	nodes := make([]*document.Node, len(c.set.Templates))
	for i, tree := range c.set.Templates {
		nodes[i] = tree.Node
	}
	return nodes
}

// mergeTemplates fills what a generator's template leaves empty from the set's.
func mergeTemplates(own, base *document.Node) (*document.Node, error) {
	if own.Map() == nil || base.Map() == nil {
		if base != nil && isZero(own) {
			return base, nil
		}
		return own, nil
	}
	below := make(map[string]*document.Node, len(base.Fields))
	for _, field := range base.Fields {
		below[field.Key] = field.Node
	}
	var fields []document.Field
	for _, field := range own.Fields {
		// To Argo CD valuesObject is one opaque value.
		if field.Key != "valuesObject" || field.Node.IsNull() {
			var err error
			if field.Node, err = mergeTemplates(field.Node, below[field.Key]); err != nil {
				return nil, err
			}
		}
		fields = append(fields, field)
	}
	for _, field := range base.Fields {
		if _, written := own.Map()[field.Key]; !written {
			fields = append(fields, field)
		}
	}
	return document.NewMap(base.File, base.Line, fields)
}

func isZero(node *document.Node) bool {
	if node.Map() != nil {
		return !slices.ContainsFunc(node.Fields, func(field document.Field) bool { return !isZero(field.Node) })
	}
	return node.IsNull() || node.IsList() && len(node.Items) == 0 || node.Value == "" || node.Value == false
}
