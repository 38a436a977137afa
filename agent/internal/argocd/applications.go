// Package argocd tells which objects the Applications of an Argo CD on the agent's own cluster manage.
package argocd

import (
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// Applications are those of one moment. Nil has none.
type Applications struct {
	// named has them by each name that Argo CD may track their objects under.
	named map[string][]*application
	// listing has, for an object, an Application for this cluster whose status lists it.
	listing map[manifest.Key]*application
}

type application struct {
	// name is with the namespace.
	name string
	// local says that its destination is this cluster for certain. Any other may be, under another address.
	local bool
	// resources are those of its status, and empty until Argo CD has looked at it.
	resources map[manifest.Key]bool
}

// NewApplications returns an empty set.
func NewApplications() *Applications {
	return &Applications{named: map[string][]*application{}, listing: map[manifest.Key]*application{}}
}

// Add takes in an Application. One that is being deleted counts too, as its finalizer may be deleting its objects.
func (a *Applications) Add(object *unstructured.Unstructured) {
	app := &application{name: object.GetNamespace() + "/" + object.GetName(), local: isLocal(object), resources: map[manifest.Key]bool{}}
	listed, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "resources")
	resources, _ := listed.([]any)
	for _, item := range resources {
		fields, _ := item.(map[string]any)
		text := func(name string) string { value, _ := fields[name].(string); return value }
		key := manifest.Key{Group: text("group"), Kind: text("kind"), Namespace: text("namespace"), Name: text("name")}
		if app.resources[key] = true; app.local && a.listing[key] == nil {
			a.listing[key] = app
		}
	}
	// Outside Argo CD's own namespace, an Application goes by its namespace too.
	for _, name := range []string{object.GetName(), object.GetNamespace() + "_" + object.GetName()} {
		a.named[name] = append(a.named[name], app)
	}
}

func isLocal(object *unstructured.Unstructured) bool {
	name, _, _ := unstructured.NestedString(object.Object, "spec", "destination", "name")
	server, _, _ := unstructured.NestedString(object.Object, "spec", "destination", "server")
	address, err := url.Parse(server)
	return name == "in-cluster" || err == nil && strings.HasPrefix(address.Hostname()+".", "kubernetes.default.svc.")
}

// IsEmpty reports whether the cluster has no Application that the agent may see.
func (a *Applications) IsEmpty() bool { return a == nil || len(a.named) == 0 }

// Managing returns the Application, as NAMESPACE/NAME, that manages an object with those marks or none, or "".
func (a *Applications) Managing(key manifest.Key, marks *apply.ArgoMarks) string {
	if a == nil {
		return ""
	} else if app := a.listing[key]; app != nil {
		return app.name
	} else if marks == nil {
		return ""
	}
	for _, name := range slices.Concat([]string{marks.Application}, marks.Labels) {
		for _, app := range a.named[name] {
			// Names repeat across clusters, and most labels are no tracking labels.
			if name == marks.Application && (app.local || app.resources[key]) || len(app.resources) == 0 && (app.local || marks.ByID) {
				return app.name
			}
		}
	}
	return ""
}
