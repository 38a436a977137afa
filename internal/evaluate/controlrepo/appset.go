package controlrepo

import (
	"cmp"
	"reflect"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/layer"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// AppSet is a compiled AppSet, or a standalone App as a set with no name and no generators. It never changes.
type AppSet struct {
	// Name is empty for a standalone App, and for a set whose name is unusable.
	Name string
	Node *document.Node
	// Hash is equal for sets that make the same app of the same row.
	Hash values.Hash
	// Err says why the set cannot be used.
	Err error
	// Standalone, if set, is the App itself: its metadata and spec, as Finish takes them.
	Standalone *document.Node

	Generators []*generator.Generator
	// Templates has the template for the rows of each generator, or nil where they are whole Apps.
	Templates []*template.Tree
	Layers    layer.Stack
	// Finish, if set, turns a rendered template into the metadata and spec of one of our Apps. It must change
	// neither argument. With an error, it may still give the app's name and cluster, so that no other app is held.
	Finish func(rendered, row values.Map) (Finished, error)
	// Reach, if set, returns what the apps that Finish makes may want, as Scope does.
	Reach func() *v1alpha1.Permit

	// Origin is what made the document, and Within are the projects of those parents that bind it.
	Origin Origin
	Within []string
	// Team, if set, is the Project whose document it is, and Home where that was read.
	Team *tenancy.Project
	Home tenancy.Home

	Permit    *v1alpha1.Permit
	Ephemeral bool
	Rollout   *Rollout
}

// Finished is an app that a converted set has made.
type Finished struct {
	App values.Map
	// These go into the app's spec.
	KeepOnRemoval, Exclusive bool
	NamespaceMetadata        *appspec.NamespaceMetadata
	ReadsDocuments           bool
	Offered                  string
	// Admission is what its projects allow it.
	tenancy.Admission
	// Unrooted says that the app is for Argo CD's own cluster, in a repo with no roots.
	Unrooted bool
	// Scope, if set, is what the app may want if it fails. It also comes with an error.
	Scope *v1alpha1.Permit
	// Wave is the app's index in a rollout that goes by apps.
	Wave int
	// Warnings are about fields of the app, as a document.FieldError is.
	Warnings []error
	// Settle is called once, with a way to the files of each source, which gives nil for one that is not fetched.
	Settle func(open func(v1alpha1.Source) SourceFiles) (Settled, error)
}

// OfTeam returns a copy of the set as one of a team's documents.
func (s *AppSet) OfTeam(team *tenancy.Project, home tenancy.Home) *AppSet {
	its := *s
	its.Team, its.Home, its.Hash = team, home, s.Hash.And(values.HashOf([]any{team.Name, home.RepoURL, home.Revision}))
	if s.Rollout != nil && s.Err == nil && team.Err == nil {
		if its.Err = s.Rollout.checkServicesOf(team); its.Err != nil {
			its.Rollout = nil
		}
	}
	return &its
}

func compileDocument(node *document.Node) *AppSet {
	set := &AppSet{Node: node, Hash: values.HashOf(node.Value)}
	var err error
	if node.Get("kind").Text() == v1alpha1.KindApp {
		set.Standalone = node
	} else if err = set.compile(); err != nil {
		set.Err = node.Blame(err)
	}
	return set
}

func (s *AppSet) compile() error {
	name := s.Node.Get("metadata", "name").Text()
	nameErr := values.CheckName(name)
	if nameErr == nil {
		s.Name = name
	}
	// The permit comes first, so that a set with any other mistake is still confined.
	var permitErr error
	s.Permit, permitErr = compilePermit(s.Node)
	var written v1alpha1.AppSet
	if err := cmp.Or(generator.RefuseProviders(s.Node.Get("spec", "generators")), document.DecodeTemplate(s.Node.Value, &written)); err != nil {
		return err
	}
	if nameErr != nil {
		return document.FieldErrorf("metadata.name", "%v", nameErr)
	}
	if err := checkType(written.APIVersion, written.Kind, v1alpha1.KindAppSet); err != nil {
		return err
	}
	spec := s.Node.Get("spec")
	if !spec.Get("generators").IsList() {
		return document.FieldErrorf("spec.generators", "a list of generators is required")
	}
	if err := cmp.Or(permitErr, CheckSetMetadata(s.Node), s.compileSettings(spec)); err != nil {
		return err
	}
	var err error
	if s.Layers, err = layer.Compile(spec.Get("layers")); err != nil {
		return err
	}
	return s.compileGenerators(spec)
}

// compileSettings reads the fields that are the same for every row, and so are no templates.
func (s *AppSet) compileSettings(spec *document.Node) error {
	for _, field := range spec.Fields {
		if (field.Key == "rollout" || field.Key == "permit") && field.Node.IsNull() {
			// Its content is more likely lost, or indented wrongly, than meant to restrict nothing.
			return document.Errorf(spec.File, field.Line, "%s is blank; to do without it, take the line away", field.Key)
		}
	}
	var settings v1alpha1.AppSet
	if err := document.Decode(values.Map{"spec": spec.Without("generators", "layers", "template").Value}, &settings); err != nil {
		return err
	}
	s.Ephemeral = settings.Spec.Ephemeral
	if settings.Spec.Rollout == nil {
		return nil
	}
	var err error
	s.Rollout, err = NewRollout(settings.Spec.Rollout, spec.Get("rollout"))
	return err
}

func (s *AppSet) compileGenerators(spec *document.Node) error {
	var tree *template.Tree
	if written := spec.Get("template"); !written.IsNull() {
		var err error
		if tree, err = template.Compile(written, reflect.TypeFor[v1alpha1.AppTemplate](), template.Native{}); err != nil {
			return err
		}
	}
	dialect := generator.Native()
	for _, entry := range spec.Get("generators").Items {
		compiled, err := generator.Compile(entry, dialect)
		if err != nil {
			return err
		}
		if tree == nil && !compiled.PrintsApps() {
			return document.FieldErrorf("spec.template", "a template is required, unless an exec or script generator gives whole Apps")
		}
		s.Generators, s.Templates = append(s.Generators, compiled), append(s.Templates, tree)
	}
	return nil
}
