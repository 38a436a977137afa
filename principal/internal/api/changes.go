package api

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// viewer shows a person the changes on one cluster by the rules of the page's object view: masked, and only where they
// may get the object through the proxy. It is for one goroutine.
type viewer struct {
	request *orderRequest
	cluster string
	// resources has what the cluster serves, by the path of a group's version.
	resources map[string][]metav1.APIResource
}

func (r *orderRequest) viewerOf(cluster string) *viewer {
	return &viewer{request: r, cluster: cluster, resources: map[string][]metav1.APIResource{}}
}

// mask takes out of an agent's answer the secrets that only the hub knows to be such, and bounds it.
func (v *viewer) mask(effect *v1alpha1.Effect) {
	censor := v.request.view.Censor(v.cluster)
	text := func(said string) string { return limit.OneLine(censor.Text(said), limit.MessageBytes) }
	effect.Clusters, effect.Refusal, effect.Unknown = nil, text(effect.Refusal), text(effect.Unknown)
	for i, note := range effect.Notes {
		effect.Notes[i] = text(note)
	}
	effect.Changes = effect.Changes[:min(len(effect.Changes), limit.ShownChanges)]
	byNamespace := map[string]*mask.Secrets{}
	for i := range effect.Changes {
		change := &effect.Changes[i]
		if change.Withheld = text(change.Withheld); change.Diff == "" {
			continue
		}
		namespace := change.Object.Namespace
		if byNamespace[namespace] == nil {
			secrets := new(mask.Secrets)
			if v.request.server.addInputs(secrets, v.cluster, url.Values{"app": {effect.App}, "namespace": {namespace}}) != nil {
				change.Diff, change.Withheld = "", "the hub cannot tell which of its values are secret"
				continue
			}
			byNamespace[namespace] = secrets
		}
		change.Diff = byNamespace[namespace].Text(change.Diff)
	}
}

// withhold takes out the diffs of the objects that the person may not read.
func (v *viewer) withhold(ctx context.Context, effect *v1alpha1.Effect) {
	if !slices.ContainsFunc(effect.Changes, func(change v1alpha1.ObjectChange) bool { return change.Diff != "" }) {
		return
	}
	closed := v.request.server.allow(v.request.call, "get", "clusters", "proxy", v.cluster)
	for i := range effect.Changes {
		change := &effect.Changes[i]
		switch {
		case change.Diff == "":
		case apierrors.IsForbidden(closed):
			change.Diff, change.Withheld = "", "a diff takes get on clusters/proxy"
		default:
			if err := v.read(ctx, change.Object); apierrors.IsForbidden(err) {
				change.Diff, change.Withheld = "", "you may not get this object on the cluster"
			} else if err != nil {
				change.Diff, change.Withheld = "", "the cluster cannot say whether you may get this object"
			}
		}
	}
}

// read returns nil if the person may get an object. An API server judges permission before existence.
func (v *viewer) read(ctx context.Context, object v1alpha1.ObjectRef) error {
	r := v.request
	query := url.Values{"group": {object.Group}, "version": {object.Version}, "resource": {"any"}, "namespace": {object.Namespace}, "name": {object.Name}}
	if _, err := objectPath(query); err != nil {
		return err
	}
	root := path.Join("/apis", object.Group, object.Version)
	if object.Group == "" {
		root = path.Join("/api", object.Version)
	}
	if _, known := v.resources[root]; !known {
		var list metav1.APIResourceList
		if err := r.server.askNamedCluster(ctx, r.call, v.cluster, "application/json", http.MethodGet, root, nil, &list); err != nil {
			return err
		}
		v.resources[root] = list.APIResources
	}
	query.Del("resource")
	for _, resource := range v.resources[root] {
		if resource.Kind == object.Kind && !strings.Contains(resource.Name, "/") {
			query.Set("resource", resource.Name)
		}
	}
	location, err := objectPath(query)
	if err != nil {
		return err
	}
	if err = r.server.askNamedCluster(ctx, r.call, v.cluster, metadataOnly, http.MethodGet, location, nil, new(metav1.PartialObjectMetadata)); apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
