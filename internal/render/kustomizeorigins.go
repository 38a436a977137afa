package render

import (
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/hubward/hubward/internal/render/bundle"
)

// nameRemotes has the annotations of buildMetadata name remote bases and files by their URLs, and not by where a bundle
// has them. An annotation that Kustomize did not write is the object's own business.
func nameRemotes(built *resource.Resource, remotes bundle.Origins) error {
	if len(remotes) == 0 {
		return nil
	}
	if origin, _ := built.GetOrigin(); nameRemote(origin, remotes) {
		if err := built.SetOrigin(origin); err != nil {
			return err
		}
	}
	transformations, _ := built.GetTransformations()
	changed := false
	for _, origin := range transformations {
		changed = nameRemote(origin, remotes) || changed
	}
	if !changed {
		return nil
	}
	if err := built.ClearTransformations(); err != nil {
		return err
	}
	for _, origin := range transformations {
		if err := built.AddTransformation(origin); err != nil {
			return err
		}
	}
	return nil
}

func nameRemote(origin *resource.Origin, remotes bundle.Origins) (changed bool) {
	if origin == nil {
		return false
	}
	for _, name := range []*string{&origin.Path, &origin.ConfiguredIn} {
		if remote, found := remotes.Of(*name); found {
			origin.Repo, origin.Ref, *name, changed = remote.Repo, remote.Ref, remote.Path, true
		}
	}
	return changed
}
