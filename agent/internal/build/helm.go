package build

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/helmrelease"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/render"
)

// helming is what one build knows of Helm's releases.
type helming struct {
	// helm is what the result is to say of them.
	helm state.Helm
	// taken has those that the app goes on from, while it is rendered for that.
	taken []*helmrelease.Release
	// withheldFields are those that the last comparison with them kept out of its differences.
	withheldFields []string
	// suspectsHelm says that the objects are worth reading, for a release that one request could not find.
	suspectsHelm bool
	// surveyed has the objects that were read for that, nil if absent.
	surveyed map[state.Ref]*unstructured.Unstructured
}

// ownReleases returns the releases of the app's charts, in the namespaces that it may touch.
func (j *job) ownReleases() (names []render.ReleaseName) {
	for _, name := range render.ReleaseNames(j.spec) {
		if render.Permits(j.spec.Permit, name.Namespace) == nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// noticeHelm heeds an object that was read for some other reason. It is called with the reading lock.
func (j *job) noticeHelm(live *unstructured.Unstructured) {
	if owner, named := helmrelease.OwnerOf(live); named && !apply.WrittenBy(j.Agent, live) && slices.Contains(j.ownReleases(), owner.ReleaseName) {
		j.suspectsHelm = true
	}
}

// first builds an app that has never been applied whole, and so may be a release of Helm's.
func (j *job) first(ctx context.Context) (*Result, error) {
	begun := j.helm
	j.helm = state.Helm{Others: begun.Others}
	releases, err := j.listOwn(ctx, begun.Records)
	if err != nil {
		return nil, err
	}
	for {
		result, err := j.firstOver(ctx, releases, begun)
		if err != nil || len(releases) == 0 && !j.suspectsHelm && !j.request.Survey {
			return result, err
		}
		owners, err := j.survey(ctx, result.Objects)
		if err != nil {
			return nil, err
		}
		known := len(releases)
		if releases, err = j.locateOwn(ctx, releases, owners, begun.Records); err != nil {
			return nil, err
		} else if len(releases) == known {
			own := j.ownReleases()
			j.helm.Others = append(j.helm.Others, slices.DeleteFunc(owners, func(o state.HelmOwner) bool { return slices.Contains(own, o.ReleaseName) })...)
			return result, nil
		}
	}
}

// firstOver builds over the releases found so far. Begun is what the pending release, if any, had to do with Helm.
func (j *job) firstOver(ctx context.Context, releases []*helmrelease.Release, begun state.Helm) (result *Result, err error) {
	j.taken, j.helm.Records = nil, nil
	for _, release := range releases {
		stale := release.IsUninstalled()
		if !stale {
			if stale, err = j.hasPassedToArgo(ctx, release, begun.Records); err != nil {
				return nil, err
			}
		}
		if stale {
			// A rollback would bring it back, over the app's objects.
			j.helm.Records = append(j.helm.Records, release.Record)
		} else {
			j.taken = append(j.taken, release)
		}
	}
	switch {
	case len(j.taken) > 0:
		return j.takeOver(ctx)
	case begun.Revision == 0:
		return j.render(ctx)
	}
	// The pending release was a takeover, which is given up.
	if result, err = j.renderNew(ctx, 0); err == nil {
		result.Anew = true
	}
	return result, err
}

// listOwn finds the charts' releases where Helm keeps them by default, with one request for a namespace.
func (j *job) listOwn(ctx context.Context, begun []state.HelmRecord) (releases []*helmrelease.Release, err error) {
	names := map[string][]string{}
	for _, own := range j.ownReleases() {
		names[own.Namespace] = append(names[own.Namespace], own.Name)
	}
	for _, namespace := range slices.Sorted(maps.Keys(names)) {
		histories, err := j.releases.Histories(ctx, namespace, names[namespace], begun)
		if apierrors.IsForbidden(err) {
			// The objects say whether there is a release. If there is, the app fails for want of its record.
			j.suspectsHelm = true
		} else if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(histories)) {
			owner := state.HelmOwner{ReleaseName: render.ReleaseName{Name: name, Namespace: namespace}}
			if release, err := j.releases.Read(ctx, owner, histories[name]); err != nil {
				return nil, notTaken(owner, err)
			} else if release != nil {
				releases = append(releases, release)
			}
		}
	}
	var stored []state.HelmOwner
	for _, record := range begun {
		stored = append(stored, record.HelmOwner)
	}
	return j.locateOwn(ctx, releases, stored, begun)
}

// locateOwn adds those of the owners that are the charts' releases, and are stored elsewhere.
func (j *job) locateOwn(ctx context.Context, releases []*helmrelease.Release, owners []state.HelmOwner, begun []state.HelmRecord) ([]*helmrelease.Release, error) {
	for _, owner := range owners {
		known := slices.ContainsFunc(releases, func(r *helmrelease.Release) bool { return r.Record.ReleaseName == owner.ReleaseName })
		if known || !slices.Contains(j.ownReleases(), owner.ReleaseName) {
			continue
		}
		if release, err := j.releases.Locate(ctx, owner, begun); err != nil {
			return nil, notTaken(owner, err)
		} else if release != nil {
			releases = append(releases, release)
		}
	}
	return releases, nil
}

func notTaken(owner state.HelmOwner, err error) error {
	return fmt.Errorf("%s is not taken over, and nothing is applied: %w", owner, err)
}

// settleOthers deals with the releases that have objects of the app, and that it does not go on from.
func (j *job) settleOthers(ctx context.Context, objects []state.Object) error {
	owners := j.helm.Others
	if j.request.Survey && !j.helm.Surveyed {
		found, err := j.survey(ctx, objects)
		if err != nil {
			return err
		}
		owners = slices.Concat(owners, found)
	}
	j.helm.Others, j.helm.Warnings = nil, nil
	settled := map[render.ReleaseName]bool{}
	for _, owner := range owners {
		if settled[owner.ReleaseName] {
			continue
		}
		settled[owner.ReleaseName] = true
		var release *helmrelease.Release
		err := render.Permits(j.spec.Permit, owner.Namespace)
		if err == nil {
			release, err = j.releases.Locate(ctx, owner, nil)
		}
		if release != nil {
			err = j.supersede(ctx, release, objects)
		}
		if err != nil {
			j.helm.Leave(owner, err.Error())
		}
	}
	return nil
}

// supersede has a release retired if it shares objects with the app. One of another name must have nothing else left.
func (j *job) supersede(ctx context.Context, release *helmrelease.Release, objects []state.Object) error {
	rest, shares := lacking(release, objects)
	if !shares || slices.ContainsFunc(j.helm.Records, func(r state.HelmRecord) bool { return r.UID == release.Record.UID && !r.Retired }) {
		return nil
	}
	if !slices.Contains(j.ownReleases(), release.Record.ReleaseName) {
		for _, object := range rest {
			if err := render.PermitsObject(j.spec.Permit, refOf(object).Key()); err != nil {
				return fmt.Errorf("it also has objects outside the app's permit: %w", err)
			}
		}
		if left, err := j.stillOf(ctx, release, rest); err != nil {
			return err
		} else if len(left) > 0 {
			return fmt.Errorf("it stays Helm's, as it also has %s, which the app lacks", refOf(left[0]))
		}
	}
	j.helm.Records = append(slices.Clip(j.helm.Records), release.Record)
	return nil
}

// reviewEarlier finds the releases whose objects release 1 adopted. It left their records, and took their annotations off.
func (j *job) reviewEarlier(ctx context.Context, objects []state.Object) error {
	own := j.ownReleases()
	namespaces := map[string]bool{cmp.Or(j.content.Namespace, "default"): true}
	for _, name := range own {
		namespaces[name.Namespace] = true
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		if render.Permits(j.spec.Permit, namespace) != nil {
			continue
		}
		histories, err := j.releases.Histories(ctx, namespace, nil, nil)
		if apierrors.IsForbidden(err) && len(own) > 0 {
			j.helm.Warnings = append(slices.Clip(j.helm.Warnings), "if Helm installed this app, helm uninstall may still delete it: "+err.Error())
		} else if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(histories)) {
			owner := state.HelmOwner{ReleaseName: render.ReleaseName{Name: name, Namespace: namespace}}
			j.reviewOne(ctx, owner, histories[name], objects)
		}
	}
	return nil
}

// reviewOne says nothing of a release that cannot be read and has another name: most in a namespace are unrelated.
func (j *job) reviewOne(ctx context.Context, owner state.HelmOwner, history helmrelease.History, objects []state.Object) {
	release, err := j.releases.Read(ctx, owner, history)
	if release != nil {
		err = j.supersede(ctx, release, objects)
	}
	if err != nil && (release != nil || slices.Contains(j.ownReleases(), owner.ReleaseName)) {
		j.helm.Leave(owner, err.Error())
	}
}
