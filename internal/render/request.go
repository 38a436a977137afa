// Package render turns an app's spec and bundles into Kubernetes objects, with Helm, Kustomize or neither.
// It reads nothing but the bundles and what a Cluster offers.
package render

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Request is one app to render.
type Request struct {
	Spec *appspec.Spec
	// Bundles has the content of each of Spec.Bundles.
	Bundles map[digest.Digest][]byte
	Cluster Cluster
	// Revision is Helm's .Release.Revision; 0 means 1. Any later one is an upgrade. Spec.ArgoCD overrides it.
	Revision int
	// Revisions takes its place for the charts that go on from a release of Helm's.
	Revisions []Revision
	// Chance, if set, repeats the answers of random and clock functions, so that renders can be compared.
	// Objects rendered with it share their passwords and keys, and must not be applied.
	Chance *Chance
	// Answers has values that were generated before, for the chart to be given again.
	Answers Answers
	// Keys open the spec's encrypted files. One that they do not open fails the render.
	Keys sops.Keys
	// Values are for the spec's valuesFrom.
	Values ClusterValues
	// Placeholders has those stand for all encrypted values. Keys then only check the files that they open. Objects
	// rendered so must not be applied.
	Placeholders bool
	// Locate asks for the result's Places and HookPlaces.
	Locate bool
}

// Place is where an object comes from. For a chart's object that is its template, with the line counted in what the
// template printed, and for one that Kustomize has built it is the kustomization, with no line.
type Place struct {
	File string
	Line int
}

// Cluster is what rendering may know of the destination. The zero value is no cluster at all: Helm's
// default capabilities, the scopes of the built-in kinds, and a lookup that finds nothing.
type Cluster struct {
	// KubeVersion is the API server's version, such as "v1.34.3".
	KubeVersion string
	// APIVersions has each API as "group/version" and each kind as "group/version/Kind".
	APIVersions []string
	// Scope says whether a kind is namespaced, if the cluster knows the kind.
	Scope func(kind schema.GroupKind) (namespaced, known bool)
	// Lookup reads a live object, or a list when name is empty. It gives nil for what does not exist.
	Lookup func(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error)
}

// Result is a whole render. Every namespaced object has a namespace, and no other has one.
type Result struct {
	// Objects are in the source's order, each once, without the hooks.
	Objects []*unstructured.Unstructured
	// Hooks leave out tests, which are never run.
	Hooks []Hook
	// Places are those of Objects, and HookPlaces those of Hooks, if the request asked.
	Places, HookPlaces []Place
	// Skipped are the objects that the app has and leaves alone: they are neither applied nor pruned.
	Skipped []manifest.Key
	// Documents are left out of Objects and Hooks, where the spec has ReadsDocuments.
	Documents []Document
	// UsesCapabilities says that the result may change with the cluster's version or APIs: a chart asks
	// for them, or the scope of some kind was not known.
	UsesCapabilities bool
	// Unchecked says that a chart's objects are left out, as it does not render without values that only its cluster has.
	Unchecked bool
	// Draws are the calls of functions such as randAlphaNum and now, in order. They are secret.
	Draws    []Draw
	Warnings []string
	// Secrets are the values that were decrypted, for masking what others say of the objects. Where Spec.Sensitive holds,
	// any object may have them; no warning or error of the render does.
	Secrets []string
	// Sealed are the files that had placeholders.
	Sealed []Sealed
}
