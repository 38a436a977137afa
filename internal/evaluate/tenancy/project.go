// Package tenancy says what a project allows its apps. A Project and an Argo CD AppProject both come to one model here.
package tenancy

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Default is the project of an app that names none.
const Default = "default"

// Project is a Project or an AppProject, in one evaluation.
type Project struct {
	Kind, Name string
	Node       *document.Node
	// Hash is equal for projects that say the same.
	Hash values.Hash
	// Err holds its apps. Inherited says that it is about another project.
	Err       error
	Inherited bool

	Repos Repos
	// Grant returns what an app may do at a destination, or why it may not go there.
	Grant func(cluster, namespace string) (Grant, error)
	// Check, if set, may refuse a git repo that Repos allows.
	Check func(urls []string) error
	// Windows say when its apps may change.
	Windows []*window.Window
	// Team is nil for an AppProject.
	Team *Team
}

// Grant is what one project lets an app do.
type Grant struct {
	// Permit is nil if that is anything.
	Permit         *v1alpha1.Permit
	ServiceAccount *v1alpha1.ServiceAccount
	// Hash covers what of Permit does not follow from the project's own document.
	Hash values.Hash
}

// String names the project in a message.
func (p *Project) String() string { return Describe(p.Kind, p.Name, p.Node) }

// Describe names a project in a message.
func Describe(kind, name string, node *document.Node) string {
	return fmt.Sprintf("%s %s at %s:%d", kind, name, node.File, node.Line)
}

// CheckRepo takes the URLs of one repo, and says why the project does not allow it, if it does not.
func (p *Project) CheckRepo(urls []string) error {
	if !p.Repos.Allows(urls) {
		return fmt.Errorf("it is not among the sourceRepos of the %s: add it there", p)
	}
	return nil
}

// unlessListed names the project, unless it lists a repo by name.
func (p *Project) unlessListed(urls []string) string {
	if p.Repos.Lists(urls) {
		return ""
	}
	return p.String()
}

// CheckAccount refuses what cannot be a service account.
func CheckAccount(account *v1alpha1.ServiceAccount) error {
	var badName error
	if mistakes := validation.IsDNS1123Subdomain(account.Name); len(mistakes) > 0 {
		badName = fmt.Errorf("%q is not the name of a service account: %s", account.Name, strings.Join(mistakes, "; "))
	}
	return cmp.Or(badName, values.CheckNamespace(account.Namespace))
}
