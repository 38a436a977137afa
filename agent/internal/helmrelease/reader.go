package helmrelease

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/render"
)

const statusDeployed, statusUninstalled = "deployed", "uninstalled"

// Release is a release as Helm's records have it.
type Release struct {
	Record state.HelmRecord
	// Revision is the newest deployed one. If there is none it is the newest of all, from which Helm would upgrade.
	Revision int
	Deployed bool
	// Chart has the chart's name and version.
	Chart          string
	Objects, Hooks []*unstructured.Unstructured
	// Attempted has the objects of a later revision that failed, of which any may have reached the cluster.
	Attempted []*unstructured.Unstructured
}

// IsUninstalled reports whether only the release's history is left.
func (r *Release) IsUninstalled() bool { return r.Record.Status == statusUninstalled }

// Reader finds and reads releases. It is safe for concurrent use.
type Reader struct {
	Client   dynamic.Interface
	Metadata metadata.Interface
	Kinds    *kinds.Catalog
	// Decoding is shared by an agent's readers, to bound the memory that large records take.
	Decoding *sync.Mutex
	// Refusal, if set, is the answer to each Read, which then reads nothing.
	Refusal error
}

// OwnerOf returns the release that an object's annotations name, if they do.
func OwnerOf(live *unstructured.Unstructured) (owner state.HelmOwner, named bool) {
	annotations := live.GetAnnotations()
	owner.Name, owner.Namespace, owner.Flux = annotations[apply.HelmReleaseName], annotations[apply.HelmReleaseNamespace], fluxOf(live)
	return owner, owner.Name != "" && owner.Namespace != ""
}

// Histories returns, by name, what Helm's default storage has in a namespace of some releases, or of all. It takes one
// request. Retired records count only for a takeover that has begun.
func (r *Reader) Histories(ctx context.Context, namespace string, names []string, begun []state.HelmRecord) (map[string]History, error) {
	histories, err := list(ctx, r.Metadata, secretKind, namespace, names)
	for name, history := range histories {
		histories[name] = history.resumed(begun)
	}
	maps.DeleteFunc(histories, func(_ string, history History) bool { return len(history) == 0 })
	return histories, err
}

// Locate reads a release wherever it may be stored. It gives nil if there is no record of it.
func (r *Reader) Locate(ctx context.Context, owner state.HelmOwner, begun []state.HelmRecord) (*Release, error) {
	storage, err := r.storageOf(ctx, owner)
	if err != nil {
		return nil, err
	}
	for _, kind := range []string{secretKind, configMapKind} {
		histories, err := list(ctx, r.Metadata, kind, storage, []string{owner.Name})
		if err != nil {
			return nil, err
		}
		if history := histories[owner.Name].resumed(begun); len(history) > 0 {
			return r.Read(ctx, owner, history)
		}
	}
	return nil, nil
}

// Read reads a history. It gives nil for that of a namesake in another namespace, which Flux may store here, and an
// error for a release that Helm or Flux is still working on.
func (r *Reader) Read(ctx context.Context, owner state.HelmOwner, history History) (*Release, error) {
	if r.Refusal != nil {
		return nil, r.Refusal
	}
	newest := history.newest()
	release, err := r.read(ctx, owner.ReleaseName, newest)
	switch {
	case release == nil:
		return nil, err
	case strings.HasPrefix(newest.status, "pending-"), newest.status == "uninstalling":
		return nil, fmt.Errorf("its revision %d is %s; if no helm is running, end that with helm rollback, or delete %s", newest.number, newest.status, newest.Ref)
	}
	for _, object := range slices.Concat(release.Objects, release.Hooks) {
		if flux := fluxOf(object); flux.Name != "" {
			owner.Flux = flux
		}
	}
	if _, err := r.storageOf(ctx, owner); err != nil {
		return nil, err
	}
	for _, earlier := range slices.Backward(history) {
		if release.Deployed || newest.status == statusUninstalled || earlier.status != statusDeployed {
			continue
		}
		deployed, err := r.read(ctx, owner.ReleaseName, earlier)
		if deployed == nil {
			return nil, err
		}
		deployed.Attempted, release = release.Objects, deployed
	}
	release.Record = state.HelmRecord{HelmOwner: owner, Newest: newest.Ref, UID: newest.uid, Status: newest.status}
	return release, nil
}

func (r *Reader) read(ctx context.Context, name render.ReleaseName, at revision) (*Release, error) {
	stored, err := r.Client.Resource(resourceOf(at.Kind)).Namespace(at.Namespace).Get(ctx, at.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", at.Ref, err)
	}
	r.Decoding.Lock()
	defer r.Decoding.Unlock()
	release := &Release{Revision: at.number, Deployed: at.status == statusDeployed}
	decoded, err := decode(stored)
	if err == nil {
		if decoded.Name != name.Name || decoded.Namespace != name.Namespace {
			return nil, nil
		}
		release.Chart = decoded.Chart.Metadata.Name + " " + decoded.Chart.Metadata.Version
		release.Objects, release.Hooks, err = decoded.objects()
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", at.Ref, err)
	}
	view := r.Kinds.View()
	for _, object := range slices.Concat(release.Objects, release.Hooks) {
		if namespaced, known := view.Scope(object.GroupVersionKind().GroupKind()); known && !namespaced {
			object.SetNamespace("")
		} else if object.GetNamespace() == "" {
			object.SetNamespace(name.Namespace)
		}
	}
	return release, nil
}
