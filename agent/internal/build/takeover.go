package build

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/helmrelease"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// namedFields is how many of an object's changed fields a plan names.
const namedFields = 5

// Takeover is how a release goes on from Helm's.
type Takeover struct {
	// From names Helm's releases, each with its revision and chart.
	From string
	// Differences say what would change that must not unasked. Without any, the release is Helm's own revision again,
	// and runs no hook. With some it is the next, and waits for approval.
	Differences []string
	// Fields are where the objects of a sensitive app would change, which Differences then leaves out.
	Fields []string
}

// takeOver renders Helm's revision again, or the next one if that would change pods or Secrets.
func (j *job) takeOver(ctx context.Context) (*Result, error) {
	var from []string
	last := 1
	for _, release := range j.taken {
		record := release.Record
		record.Taken = true
		for _, object := range release.Objects {
			// Its generation counts annotations too, so losing Helm's would look like a rollout.
			if ref := refOf(object); ref.Group == "apps" && ref.Kind == "Deployment" {
				record.Marked = append(record.Marked, ref)
			}
		}
		j.helm.Records, last = append(j.helm.Records, record), max(last, release.Revision)
		from = append(from, fmt.Sprintf("%s (revision %d, chart %s)", record.ReleaseName, release.Revision, release.Chart))
	}

	result, differences, err := j.renderAsHelm(ctx, last, true)
	fields := j.withheldFields
	if (err != nil || len(differences) > 0) && slices.ContainsFunc(j.taken, func(r *helmrelease.Release) bool { return r.Revision == 1 }) {
		// Helm rendered that revision as an install, which may be all the difference.
		if install, its, itsErr := j.renderAsHelm(ctx, last, false); itsErr == nil && len(its) == 0 {
			result, differences, fields, err = install, nil, nil, nil
		}
	}
	if err == nil && len(differences) > 0 {
		result, err = j.renderAfterHelm(ctx, last+1)
	}
	if err != nil {
		return nil, err
	}
	result.Takeover = &Takeover{From: strings.Join(from, " and "), Differences: differences, Fields: fields}
	j.helm.Dropped, err = j.dropped(ctx, result)
	return result, err
}

// place sets the app's revision and each chart's: Helm's own and so many more, or an install for a chart that Helm lacks.
func (j *job) place(revision, more int, upgrade bool) {
	j.helm.Revision, j.helm.Charts = revision, nil
	for _, name := range render.ReleaseNames(j.spec) {
		chart := render.Revision{ReleaseName: name, Number: 1}
		for _, release := range j.taken {
			if release.Record.ReleaseName == name {
				chart.Number, chart.Upgrade = release.Revision+more, upgrade || release.Revision > 1
			}
		}
		j.helm.Charts = append(j.helm.Charts, chart)
	}
	clear(j.traces)
}

func (j *job) renderAsHelm(ctx context.Context, revision int, upgrade bool) (*Result, []string, error) {
	j.place(revision, 0, upgrade)
	j.withheldFields = nil
	result, err := j.release(ctx, revision, &Stored{})
	if err != nil {
		return nil, nil, err
	}
	differences, err := j.differences(ctx, result)
	return result, differences, err
}

func (j *job) renderAfterHelm(ctx context.Context, revision int) (*Result, error) {
	j.place(revision, 1, true)
	for i := range j.helm.Records {
		j.helm.Records[i].Marked = nil
	}
	result, err := j.release(ctx, revision, nil)
	if err != nil {
		return nil, err
	}
	for _, hook := range j.newChartsHooks(result) {
		hook.Phases = withUpgrade(hook.Phases)
	}
	return result, nil
}

// helmsPast gives the chart the values that Helm generated.
func (j *job) helmsPast(past generated.Past) generated.Past {
	for _, release := range j.taken {
		for i, object := range slices.Concat(release.Objects, release.Hooks) {
			past.Release = append(past.Release, generated.Object{Unstructured: object, Hook: i >= len(release.Objects)})
		}
	}
	past.LookedUp = j.lookedUp
	return past
}

// keepHelmsMarks puts Helm's annotations on the objects that are to keep them at this revision.
func (j *job) keepHelmsMarks(objects []*unstructured.Unstructured, revision int) {
	for _, record := range j.helm.Records {
		for _, object := range objects {
			if revision == j.helm.Revision && slices.Contains(record.Marked, refOf(object)) {
				metadata, _ := object.Object["metadata"].(map[string]any)
				annotations, _ := metadata["annotations"].(map[string]any)
				if annotations == nil {
					annotations = map[string]any{}
				}
				annotations[apply.HelmReleaseName], annotations[apply.HelmReleaseNamespace] = record.Name, record.Namespace
				metadata["annotations"] = annotations
			}
		}
	}
}

// newChartsHooks returns the install hooks that Helm has never run, if the app has a chart that Helm did not install.
func (j *job) newChartsHooks(result *Result) (hooks []*state.Hook) {
	if len(render.ReleaseNames(j.spec)) == len(j.taken) {
		return nil
	}
	known := map[manifest.Key]bool{}
	for _, release := range j.taken {
		for _, hook := range release.Hooks {
			known[generated.Object{Unstructured: hook}.Key()] = true
		}
	}
	for i := range result.Hooks {
		if hook := &result.Hooks[i]; !known[hook.Key()] && (slices.Contains(hook.Phases, render.PreInstall) || slices.Contains(hook.Phases, render.PostInstall)) {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

// dropped returns an entry for each of Helm's objects that the app lacks, unless it is retained or outside the permit.
func (j *job) dropped(ctx context.Context, result *Result) (entries []state.Entry, err error) {
	if j.spec.ArgoCD {
		// Argo CD prunes only what it has tracked, and a chart may lack some objects only because it is rendered as an install.
		return nil, nil
	}
	for _, release := range j.taken {
		rest, _ := lacking(release, result.Objects)
		rest = slices.DeleteFunc(rest, func(object *unstructured.Unstructured) bool {
			return render.PermitsObject(j.spec.Permit, manifest.KeyOf(object)) != nil
		})
		if rest, err = j.stillOf(ctx, release, rest); err != nil {
			return nil, err
		}
		agents := j.agentRBAC(slices.Concat(release.Objects, release.Attempted))
		for _, object := range rest {
			ref := refOf(object)
			entry := state.Intent(&state.Object{Ref: ref, Order: state.OrderOf(ref, manifest.DirectivesOf(object)), Prune: state.PruneRuleOf(object)})
			entry.UID, entry.Inherited = j.surveyed[ref].GetUID(), ref.Is(state.PVCKind)
			if !agents[ref.Key()] && state.PruneRuleOf(j.surveyed[ref]) != state.PruneNever && !guard.Keeps(entry, result.Policy, false, j.Agent) {
				entries = append(entries, *entry)
			}
		}
	}
	return entries, nil
}

// differences returns why a render is more than Helm's releases over again.
func (j *job) differences(ctx context.Context, result *Result) (differences []string, err error) {
	objects, hooks := map[manifest.Key][]*unstructured.Unstructured{}, map[manifest.Key][]*unstructured.Unstructured{}
	for _, release := range j.taken {
		if _, shares := lacking(release, result.Objects); !shares && len(release.Objects) > 0 {
			differences = append(differences, fmt.Sprintf("%s has no object in common with the app, and may be another of the same name", release.Record.ReleaseName))
		}
		if !release.Deployed {
			differences = append(differences, fmt.Sprintf("%s has no deployed revision, so its hooks may not have run", release.Record.ReleaseName))
		}
		index(objects, release.Objects, release.Attempted)
		index(hooks, release.Hooks)
	}
	changed, err := j.changed(ctx, result.Objects, objects)
	if err != nil {
		return nil, err
	}
	changedHooks, err := j.changed(ctx, upgradeSecrets(result.Hooks), hooks)
	if err != nil {
		return nil, err
	}
	pruned, err := j.pruned(ctx, result, objects)
	if err != nil {
		return nil, err
	}
	differences = slices.Concat(differences, changed, changedHooks, pruned)
	for _, hook := range j.newChartsHooks(result) {
		differences = append(differences, fmt.Sprintf("hook %s is to run, for a chart that Helm did not install", hook.Ref))
	}
	if result.Generated.IsDue(j.now) {
		differences = append(differences, "a generated certificate nears expiry, and would be remade")
	}
	return differences, nil
}

func index(byKey map[manifest.Key][]*unstructured.Unstructured, lists ...[]*unstructured.Unstructured) {
	for _, object := range slices.Concat(lists...) {
		byKey[manifest.KeyOf(object)] = append(byKey[manifest.KeyOf(object)], object)
	}
}

// upgradeSecrets returns the Secrets among hooks that each upgrade writes.
func upgradeSecrets(hooks []state.Hook) (secrets []state.Object) {
	for i := range hooks {
		if hooks[i].Is(state.SecretKind) && !hooks[i].Generated && runsOnUpgrade(hooks[i].Phases) {
			secrets = append(secrets, hooks[i].Object)
		}
	}
	return secrets
}

// changed names the Secrets and pod templates of Helm's that applying the objects would change.
func (j *job) changed(ctx context.Context, objects []state.Object, helms map[manifest.Key][]*unstructured.Unstructured) (changed []string, err error) {
	objects = slices.DeleteFunc(slices.Clone(objects), func(object state.Object) bool { return helms[object.Key()] == nil })
	if err := j.readAll(ctx, refsOf(objects)); err != nil {
		return nil, err
	}
	for _, object := range objects {
		live := j.surveyed[object.Ref]
		if live == nil && (object.Is(state.JobKind) || object.Group == "" && object.Kind == "Pod") {
			changed = append(changed, object.String()+" has gone, and would run again")
			continue
		}
		wanted, err := apply.Preview(object.Manifest, object.Ignore, live)
		if err != nil {
			return nil, j.refusal(err)
		}
		if paths := helmrelease.Changes(wanted, live, helms[object.Key()]...); len(paths) > 0 {
			if len(paths) > namedFields {
				paths = append(paths[:namedFields], fmt.Sprintf("and %d more", len(paths)-namedFields))
			}
			change := fmt.Sprintf("%s would change at %s", object.Ref, strings.Join(paths, ", "))
			if j.content.Sensitive {
				// A path has the keys of maps and the names of items.
				j.withheldFields, change = append(j.withheldFields, change), object.String()+" would change"
			}
			changed = append(changed, change)
		}
	}
	return changed, nil
}

// pruned names the Secrets and workloads of Helm's that the app would delete.
func (j *job) pruned(ctx context.Context, result *Result, helms map[manifest.Key][]*unstructured.Unstructured) (pruned []string, err error) {
	dropped, err := j.dropped(ctx, result)
	for _, entry := range dropped {
		if helmrelease.IsDelicate(helms[entry.Key()][0]) {
			pruned = append(pruned, entry.String()+" is not in the app, and would be pruned")
		}
	}
	return pruned, err
}
