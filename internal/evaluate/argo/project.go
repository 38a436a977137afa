package argo

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type appProject struct {
	APIVersion string      `json:"apiVersion"`
	Kind       string      `json:"kind"`
	Metadata   metadata    `json:"metadata"`
	Spec       projectSpec `json:"spec"`
}

type projectSpec struct {
	SourceRepos                     tenancy.Repos        `json:"sourceRepos"`
	SourceNamespaces                []string             `json:"sourceNamespaces"`
	Destinations                    []projectDestination `json:"destinations"`
	PermitOnlyProjectScopedClusters bool                 `json:"permitOnlyProjectScopedClusters"`

	ClusterResourceWhitelist   []v1alpha1.KindPattern `json:"clusterResourceWhitelist"`
	ClusterResourceBlacklist   []v1alpha1.KindPattern `json:"clusterResourceBlacklist"`
	NamespaceResourceWhitelist []v1alpha1.KindPattern `json:"namespaceResourceWhitelist"`
	NamespaceResourceBlacklist []v1alpha1.KindPattern `json:"namespaceResourceBlacklist"`

	SyncWindows                []syncWindow     `json:"syncWindows"`
	DestinationServiceAccounts []serviceAccount `json:"destinationServiceAccounts"`
	SignatureKeys              []any            `json:"signatureKeys"`
	SourceIntegrity            struct {
		Git struct {
			Policies []integrityPolicy `json:"policies"`
		} `json:"git"`
	} `json:"sourceIntegrity"`

	Description       any `json:"description"`
	Roles             any `json:"roles"`
	OrphanedResources any `json:"orphanedResources"`
}

type projectDestination struct {
	Name      tenancy.Glob `json:"name"`
	Server    tenancy.Glob `json:"server"`
	Namespace tenancy.Glob `json:"namespace"`
}

type serviceAccount struct {
	Server                tenancy.Glob `json:"server"`
	Namespace             tenancy.Glob `json:"namespace"`
	DefaultServiceAccount string       `json:"defaultServiceAccount"`
}

type integrityPolicy struct {
	Repos []struct {
		URL tenancy.Glob `json:"url"`
	} `json:"repos"`
	GPG *struct {
		Mode string `json:"mode"`
		Keys any    `json:"keys"`
	} `json:"gpg"`
}

// project is a compiled AppProject. It never changes.
type project struct {
	projectSpec
	// name is empty if it is unusable. namespace is the one that Argo CD runs in, if it is written.
	name, namespace string
	node            *document.Node
	// hash is equal for projects that say the same.
	hash             values.Hash
	sourceNamespaces []tenancy.Glob
	labels           values.Map
	err              error
	// lacksGlobal says that err is about one of its global projects.
	lacksGlobal bool
}

func compileProject(written *document.Node) *project {
	p := &project{node: written, namespace: written.Get("metadata", "namespace").Text()}
	p.hash = values.HashOf([]any{p.namespace, written.Map()["spec"]})
	if err := p.compile(); err != nil {
		p.err = written.Blame(err)
	}
	return p
}

func (p *project) compile() error {
	name, _ := values.Lookup(p.node.Map(), "metadata.name")
	if text, _ := values.ScalarText(name); text != "" && !strings.Contains(text, "{{") {
		p.name = text
	}
	node, err := asYAML11(p.node.Without("status"), reflect.TypeFor[appProject]())
	if err != nil {
		return err
	}
	var written appProject
	switch err := document.Decode(node.Value, &written); {
	case err != nil:
		return err
	case written.Kind != kindAppProject:
		return document.FieldErrorf("kind", "must be %s, not %q", kindAppProject, written.Kind)
	case written.APIVersion != apiVersion:
		return document.FieldErrorf("apiVersion", "must be %s, not %q", apiVersion, written.APIVersion)
	case p.name == "":
		return document.FieldErrorf("metadata.name", "an AppProject needs a name")
	}
	p.projectSpec, p.labels = written.Spec, node.Get("metadata", "labels").Map()
	for i := range p.NamespaceResourceBlacklist {
		p.NamespaceResourceBlacklist[i].Name = "" // Argo CD has no names in this list, and denies the whole kind.
	}
	return cmp.Or(p.checkDestinations(), p.compileSourceNamespaces(), p.compileWindows(),
		controlrepo.CheckKinds("spec.clusterResourceBlacklist", p.ClusterResourceBlacklist),
		controlrepo.CheckKinds("spec.namespaceResourceBlacklist", p.NamespaceResourceBlacklist))
}

func (p *project) checkDestinations() error {
	for i, one := range p.Destinations {
		if glob := one.Namespace; glob.Text != "" || glob.Denies {
			if err := controlrepo.CheckNamespaceGlob("spec.destinations."+strconv.Itoa(i)+".namespace", glob.Text); err != nil {
				return err
			}
		}
	}
	return nil
}

// compileSourceNamespaces takes what stands between slashes for a regular expression.
func (p *project) compileSourceNamespaces() (err error) {
	for i, text := range p.SourceNamespaces {
		var glob tenancy.Glob
		if len(text) > 1 && text[0] == '/' && strings.HasSuffix(text, "/") {
			glob, err = tenancy.NewExpression(text[1 : len(text)-1])
		} else {
			glob, err = tenancy.NewGlob(text)
		}
		if err != nil {
			return document.FieldErrorf("spec.sourceNamespaces."+strconv.Itoa(i), "%v", err)
		}
		p.sourceNamespaces = append(p.sourceNamespaces, glob)
	}
	return nil
}

// String names the project in a message.
func (p *project) String() string { return tenancy.Describe(kindAppProject, p.name, p.node) }

// wantsSignatures takes the URLs of one git repo.
func (p *project) wantsSignatures(urls []string) bool {
	return len(p.SignatureKeys) > 0 || slices.ContainsFunc(p.SourceIntegrity.Git.Policies, func(policy integrityPolicy) bool {
		included := false
		for _, repo := range policy.Repos {
			if repo.URL.Forbids(urls...) {
				return false
			}
			included = included || repo.URL.Fits(urls...)
		}
		return included && policy.GPG != nil && policy.GPG.Mode != "none"
	})
}

// allowsDocumentIn reports whether an Application in some namespace may use the project.
func (p *project) allowsDocumentIn(namespace string) bool {
	own := p.namespace
	if own == "" && len(p.sourceNamespaces) > 0 {
		own = "argocd"
	}
	return own == "" || namespace == "" || namespace == own || tenancy.AnyFits(p.sourceNamespaces, namespace)
}
