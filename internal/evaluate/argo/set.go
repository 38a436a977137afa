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
	policy setPolicy
	patch  *template.Tree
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
	if err := c.compilePolicy(written.Spec.SyncPolicy, spec); err != nil {
		return err
	}
	if err := c.compileStrategy(written.Spec.Strategy, spec.Get("strategy")); err != nil {
		return err
	}
	return c.compileGenerators(spec)
}

func (c *compiled) compilePolicy(policy setPolicy, spec *document.Node) error {
	c.policy = policy
	if !slices.Contains([]string{"", "sync", createOnly, createUpdate, createDelete}, policy.ApplicationsSync) {
		return document.FieldErrorf("spec.syncPolicy.applicationsSync", "must be sync, %s, %s or %s, not %q",
			createOnly, createUpdate, createDelete, policy.ApplicationsSync)
	}
	if policy.freezesApps() {
		c.warnf(spec.Get("syncPolicy", "applicationsSync"),
			"applicationsSync: %s is only partly supported: apps follow changes to the template, and so never prune; without automated, each change waits for approval",
			policy.ApplicationsSync)
	}
	for _, field := range []string{"ignoreApplicationDifferences", "preservedFields"} {
		if node := spec.Get(field); !node.IsNull() {
			c.warnf(node, "%s has no effect, since there are no Application objects to edit; commit such edits, for example through a merge generator", field)
		}
	}
	return nil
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
