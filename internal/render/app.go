package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// renderer is the state of one render.
type renderer struct {
	Request
	result    Result
	at        position
	encrypted decryption
	// secretKeys are the keys of the values that the chart at hand has from Secrets.
	secretKeys []string
	// parent is nil outside a worker.
	parent *worker.Parent
}

// App renders every source of an app. It gives all of the objects or an error, which is or wraps a
// v1alpha1.Problem where a file is at fault. It is safe for concurrent use. It runs in this process, with
// no bound on time or memory: for a repo's content, use Isolated.
func App(ctx context.Context, request Request) (*Result, error) {
	return (&renderer{Request: request}).render(ctx)
}

func (r *renderer) render(ctx context.Context) (result *Result, err error) {
	// Helm and Kustomize panic on some bad input, which need not cost a worker.
	defer func() {
		if cause := recover(); cause != nil {
			result, err = nil, fmt.Errorf("rendering failed: %v", cause)
		}
		err = r.conclude(ctx, err)
	}()
	sources := r.Spec.App.Spec.AllSources()
	if len(sources) != len(r.Spec.Sources) {
		return nil, errors.New("the app's files have not been packed")
	}
	rendered := make([][]manifest.Located, len(sources))
	for i, source := range sources {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if rendered[i], err = r.source(ctx, source, r.Spec.Sources[i]); err != nil {
			return nil, r.encrypted.placeInGit(err)
		}
	}
	r.assignNamespaces(slices.Concat(rendered...))
	objects, err := r.combine(rendered)
	if err != nil {
		return nil, err
	}
	for _, object := range r.withNamespace(objects) {
		if err := r.keep(object); err != nil {
			return nil, r.refusal(object, err)
		}
	}
	return &r.result, nil
}

// refusal places the reason why an object was not kept.
func (r *renderer) refusal(object manifest.Located, cause error) error {
	file, line := r.locate(object, cause)
	problem := manifest.Problemf(file, line, "%s", r.masked(fmt.Sprintf("%s: %v", manifest.KeyOf(object.Object), cause)))
	if isDiscreet(cause) {
		return discreet(problem)
	}
	return problem
}

func (r *renderer) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.result.Warnings, warning) {
		r.result.Warnings = append(r.result.Warnings, warning)
	}
}

func (r *renderer) source(ctx context.Context, source v1alpha1.Source, packed appspec.Source) ([]manifest.Located, error) {
	r.parent.WorkingOn(cmp.Or(source.Chart, bundle.Dir(source)))
	files, err := r.unpack(packed.Bundles)
	if err != nil {
		return nil, err
	}
	plain, err := r.decrypted(files)
	if err != nil {
		return nil, err
	}
	var objects []manifest.Located
	switch packed.Kind {
	case "":
		return nil, nil
	case appspec.KindKustomize:
		return kustomizing{r, bundle.WithVendoredOptions(source), packed, plain}.directory(ctx)
	case appspec.KindHelm:
		objects, err = r.helm(ctx, source, packed.Numbers, files)
		if errors.Is(err, errUnchecked) {
			return nil, nil
		}
		r.noteSecretKeys(objects, files)
	case appspec.KindDirectory:
		objects, err = r.directory(plain)
	default:
		err = fmt.Errorf("this program cannot render a source of kind %q: upgrade it", packed.Kind)
	}
	if err != nil || !hasKustomizeOptions(source) {
		return objects, err
	}
	if objects, err = r.distinct(objects); err != nil {
		return nil, err
	}
	r.parent.WorkingOn(cmp.Or(source.Chart, bundle.Dir(source)))
	return kustomizing{r, bundle.WithVendoredOptions(source), packed, plain}.objects(ctx, objects)
}

func (r *renderer) unpack(bundles []digest.Digest) (bundle.Files, error) {
	var all bundle.Files
	for _, name := range bundles {
		data, found := r.Bundles[name]
		if !found {
			return nil, fmt.Errorf("bundle %s is missing", name.Short())
		}
		files, err := bundle.Unpack(data)
		if err != nil {
			return nil, fmt.Errorf("bundle %s: %w", name.Short(), err)
		}
		all = append(all, files...)
	}
	return all, nil
}

func (r *renderer) directory(files bundle.Files) ([]manifest.Located, error) {
	for _, file := range files.In(bundle.AreaSkipped) {
		r.warnf("%s holds no Kubernetes objects and is skipped; source.directory.exclude silences this", file.Name)
	}
	var objects []manifest.Located
	for _, file := range files.In(bundle.AreaManifests) {
		r.parent.WorkingOn(file.Name)
		parsed, err := manifest.Parse(file.Name, file.Data)
		if err != nil {
			return nil, err
		}
		for i := range parsed {
			parsed[i].Line = r.encrypted.lineInGit(file.Name, parsed[i].Line)
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

// identity tells a hook from an object of the same name, which charts use to have a thing early.
type identity struct {
	manifest.Key
	hook string
}

// identify gives false for an object with only a generateName, which is like no other.
func identify(object manifest.Located) (identity, bool) {
	key := manifest.KeyOf(object.Object)
	return identity{key, manifest.DirectivesOf(object.Object).Hooks}, key.Name != ""
}

// distinct drops exact repeats, and refuses two versions of one object. Under Argo CD the later one wins.
func (r *renderer) distinct(objects []manifest.Located) ([]manifest.Located, error) {
	seen := make(map[identity]int, len(objects))
	kept := make([]manifest.Located, 0, len(objects))
	for _, object := range objects {
		id, named := identify(object)
		at, repeated := seen[id]
		switch {
		case !named || !repeated:
			seen[id], kept = len(kept), append(kept, object)
		case reflect.DeepEqual(kept[at].Object, object.Object):
		case r.Spec.ArgoCD:
			r.warnf("%s is defined twice, differently: the one at %s:%d replaces that at %s:%d", id.Key, object.File, object.Line, kept[at].File, kept[at].Line)
			kept[at] = object
		default:
			return nil, discreet(manifest.Problemf(object.File, object.Line, "%s is defined twice, differently; the other is at %s:%d",
				r.masked(id.String()), kept[at].File, kept[at].Line))
		}
	}
	return kept, nil
}

// combine joins the objects of several sources; a later source's replaces an earlier one's.
func (r *renderer) combine(sources [][]manifest.Located) ([]manifest.Located, error) {
	var all []manifest.Located
	position := map[identity]int{}
	for _, objects := range sources {
		objects, err := r.distinct(objects)
		if err != nil || len(sources) == 1 {
			return objects, err
		}
		for _, object := range objects {
			id, named := identify(object)
			if i, repeated := position[id]; named && repeated {
				all[i] = object
			} else {
				position[id], all = len(all), append(all, object)
			}
		}
	}
	return all, nil
}

// keep files an object in the result, as a hook or an ordinary object, unless it is never applied.
func (r *renderer) keep(located manifest.Located) error {
	object := located.Object
	hook, err := r.hookOf(object)
	if err != nil || hook != nil && len(hook.Phases) == 0 {
		return err
	}
	if key := manifest.KeyOf(object); !r.Placeholders || key.Group != sops.UnknownGroup {
		refusal := PermitsObject(r.Spec.Permit, key)
		if refusal != nil && hook != nil && AreRollbacks(hook.Phases) {
			// No install or upgrade needs it, and so none fails for it.
			r.warnf("%s is left out, and will not run on a rollback: %v", key, refusal)
			return nil
		}
		if err := cmp.Or(refusal, refuseCiphertext(object)); err != nil {
			return discreet(err)
		}
	}
	switch {
	case r.Spec.ReadsDocuments && IsDocument(object):
		return r.keepDocument(located)
	case hook != nil:
		r.result.Hooks = append(r.result.Hooks, *hook)
		r.notePlace(&r.result.HookPlaces, located)
	case object.GetName() == "":
		return errors.New("only a hook may have a generateName in place of a name")
	default:
		r.result.Objects = append(r.result.Objects, object)
		r.notePlace(&r.result.Places, located)
	}
	return nil
}

func (r *renderer) notePlace(places *[]Place, of manifest.Located) {
	if r.Locate {
		*places = append(*places, Place{of.File, of.Line})
	}
}
