package build

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/helmrelease"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// readsAtOnce bounds one survey's requests.
const readsAtOnce = 8

// get reads an object, and gives nil if the cluster lacks it or its kind.
func (j *job) get(ctx context.Context, ref state.Ref) (*unstructured.Unstructured, error) {
	target, _, err := j.view.Find(ref)
	if err == nil {
		return j.access.Objects.Get(ctx, target)
	} else if j.view.Failing(ref.Group) {
		return nil, err
	}
	return nil, nil
}

// readAll reads objects, each once in a build.
func (j *job) readAll(ctx context.Context, refs []state.Ref) error {
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref state.Ref) bool { _, known := j.surveyed[ref]; return known })
	found := make([]*unstructured.Unstructured, len(refs))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for i, ref := range refs {
		reads.Go(func() (err error) {
			if found[i], err = j.get(ctx, ref); err != nil {
				return fmt.Errorf("reading %s to see whose it is: %w", ref, err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	for i, ref := range refs {
		j.surveyed[ref] = found[i]
	}
	return nil
}

func refsOf(objects []state.Object) []state.Ref {
	refs := make([]state.Ref, len(objects))
	for i := range objects {
		refs[i] = objects[i].Ref
	}
	return refs
}

// survey returns the releases that the objects belong to on the cluster.
func (j *job) survey(ctx context.Context, objects []state.Object) (owners []state.HelmOwner, err error) {
	// An app has only some labels of such a Namespace, which stays whoever's it is.
	refs := refsOf(slices.DeleteFunc(slices.Clone(objects), func(object state.Object) bool { return object.MetadataOnly }))
	if err := j.readAll(ctx, refs); err != nil {
		return nil, err
	}
	for _, ref := range refs {
		if live := j.surveyed[ref]; live != nil {
			if owner, named := helmrelease.OwnerOf(live); named && !slices.Contains(owners, owner) {
				owners = append(owners, owner)
			}
		}
	}
	j.helm.Surveyed = true
	return owners, nil
}

// lacking returns the objects of a release that the app does not have, each once, and whether it has any of the others.
func lacking(release *helmrelease.Release, objects []state.Object) (rest []*unstructured.Unstructured, shares bool) {
	wanted := make(map[manifest.Key]bool, len(objects))
	for i := range objects {
		wanted[objects[i].Key()] = true
	}
	listed := map[manifest.Key]bool{}
	for _, object := range slices.Concat(release.Objects, release.Attempted) {
		if key := manifest.KeyOf(object); wanted[key] {
			shares = true
		} else if !listed[key] && key.Name != "" {
			listed[key], rest = true, append(rest, object)
		}
	}
	return rest, shares
}

// stillOf returns those of a release's objects that are on the cluster, and have not passed to anyone else.
func (j *job) stillOf(ctx context.Context, release *helmrelease.Release, objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	refs := make([]state.Ref, len(objects))
	for i, object := range objects {
		refs[i] = refOf(object)
	}
	if err := j.readAll(ctx, refs); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool {
		live := j.surveyed[refOf(object)]
		if live == nil || live.GetLabels()[apply.LabelAgent] != "" {
			return true
		}
		owner, _ := helmrelease.OwnerOf(live)
		return owner.ReleaseName != release.Record.ReleaseName
	}), nil
}
