package apply

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// rewriteManager has the fields that a rewrite has changed, until they are claimed for FieldManager a moment later.
const rewriteManager = "hubward-rewrite"

// isUnmergeable reports whether a server-side apply failed before there was an object to judge, as it does for a key
// that a list has twice. The API server gives no reason then, unlike for its own troubles or a webhook's.
func isUnmergeable(err error) bool {
	var refusal apierrors.APIStatus
	return errors.As(err, &refusal) && refusal.Status().Code == http.StatusInternalServerError &&
		refusal.Status().Reason == metav1.StatusReasonUnknown
}

// mayRewrite reports whether a refusal may be about server-side apply, rather than about the manifest.
func mayRewrite(err error) bool { return isUnmergeable(err) || failsValidation(err) }

// rewrite is one attempt to reach what a server-side apply does not, by writing the whole object. The content changes in
// one request, so validation and admission judge the very change from the live object to the wanted one.
type rewrite struct {
	client *Client
	target Target
	merge
	// refusal is that of the apply, if one was tried.
	refusal error
	// marks says that the object is to be marked as adopted.
	marks bool
}

// newRewrite prepares to write a manifest over a live object, or nil.
func (c *Client) newRewrite(ctx context.Context, request Request, live *unstructured.Unstructured, manifest []byte) (*rewrite, error) {
	r := &rewrite{client: c, target: request.Target, merge: merge{live: live, repairs: request.Drifted}}
	var err error
	if r.wanted, err = decodeNormalized(manifest); err == nil && request.Previous != nil {
		r.previous, err = decodeNormalized(request.Previous)
	}
	if err != nil || live == nil {
		return r, err
	}
	unstructured.RemoveNestedField(r.wanted, "metadata", "resourceVersion")
	agent, _, _ := unstructured.NestedString(r.wanted, "metadata", "labels", LabelAgent)
	r.marks = agent != "" && (live.GetUID() == request.UID && request.Adopted || live.GetUID() != request.UID && IsForeign(agent, live))
	// A placeholder that others have filled has not left git, although the fitted manifest lacks it.
	yieldPlaceholders(r.previous, live.Object)

	if r.ignore, err = ignoredIn(live, request.Ignore); err != nil {
		return nil, err
	}
	r.ignore = append(r.ignore, "/status")
	_, had := replicasOf(r.previous)
	_, has := replicasOf(r.wanted)
	keepsReplicas := has || !had
	if !keepsReplicas {
		keepsReplicas, err = c.isAutoscaled(ctx, request, live)
	}
	if keepsReplicas {
		r.ignore = append(r.ignore, "/spec/replicas")
	}
	return r, err
}

// dueRewrite returns a rewrite if the live object has what no apply would take away, and else nil.
func (c *Client) dueRewrite(ctx context.Context, request Request, live *unstructured.Unstructured, manifest []byte) (*rewrite, error) {
	unfinished := hasManager(live, func(name string) bool { return name == rewriteManager })
	if !unfinished && (request.Previous == nil || !ownersOf(live).include(rolePerson) && versionOf(request.Previous) == live.GetAPIVersion()) {
		return nil, nil
	}
	r, err := c.newRewrite(ctx, request, live, manifest)
	if err != nil || !unfinished && !r.without(nil).hasStrays {
		return nil, err
	}
	return r, nil
}

// versionOf gives "" for a manifest that cannot be read, which whoever reads on finds out.
func versionOf(manifest []byte) string {
	var object metav1.TypeMeta
	_ = json.Unmarshal(manifest, &object)
	return object.APIVersion
}

func (r *rewrite) run(ctx context.Context) (*unstructured.Unstructured, error) {
	written, err := r.createWanted(ctx)
	switch {
	case r.live == nil && apierrors.IsAlreadyExists(err):
		return nil, replacedMeanwhile(r.target)
	case err != nil && (r.live == nil || !passedValidation(err)):
		return nil, r.explain(err)
	case r.live != nil:
		if written, err = r.update(ctx); err != nil {
			return nil, err
		}
	}
	if r.client.dry {
		return written, nil
	}
	return r.claim(ctx, written)
}

// createWanted creates the object, as a dry run if it exists.
func (r *rewrite) createWanted(ctx context.Context) (*unstructured.Unstructured, error) {
	for {
		created, err := r.create(ctx, r.wanted)
		if !dropRefusedBlanks(r.wanted, err) {
			return created, err
		}
	}
}

func (r *rewrite) create(ctx context.Context, content map[string]any) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	options := metav1.CreateOptions{FieldManager: rewriteManager, FieldValidation: metav1.FieldValidationStrict}
	if r.live != nil {
		options.DryRun = []string{metav1.DryRunAll}
		object.SetResourceVersion("")
		object.SetManagedFields(nil)
		if cede := exclusives[kindOf(content)]; cede != nil {
			cede(object.Object, r.live.Object)
		}
	}
	return r.client.resource(r.target).Create(ctx, object, options)
}

// passedValidation reports whether a dry-run create failed only for being one. The name is checked last, and a quota,
// which counts the object twice, just before. Who may not create leaves the judging to the update.
func passedValidation(err error) bool {
	return err == nil || apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err)
}

// explain picks what to tell of a manifest that cannot be created. That is the apply's refusal, unless the apply did not get far enough to judge.
func (r *rewrite) explain(err error) error {
	if r.refusal == nil || !IsLasting(err) || isUnmergeable(r.refusal) && apierrors.IsInvalid(err) {
		return err
	}
	if IsLasting(r.refusal) {
		return r.refusal
	}
	return err
}

// update writes the draft, less what clashes with the manifest.
func (r *rewrite) update(ctx context.Context) (*unstructured.Unstructured, error) {
	if err := r.discoverManagers(ctx); err != nil {
		return nil, err
	}
	whole := r.without(nil)
	written, refusal := r.replace(ctx, whole, nil)
	if !failsValidation(refusal) {
		return written, refusal
	}
	// Where it is the change that is refused, taking a field away could only lift a lock.
	if _, err := r.create(ctx, whole.object); !refusesAlike(err, refusal) {
		return nil, refusal
	}
	clash, err := findClash(r.merge, refusal, func(trial draft) error {
		_, err := r.replace(ctx, trial, []string{metav1.DryRunAll})
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case clash == nil:
		return nil, refusal
	}
	return r.replace(ctx, r.without(clash), nil)
}

// replace sends a draft, which has the live object's resourceVersion. It is a patch because an agent need not be allowed to update.
func (r *rewrite) replace(ctx context.Context, content draft, dryRun []string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{Object: maps.Clone(content.object)}
	entries, err := r.managersToSend()
	if err != nil {
		return nil, err
	}
	object.SetManagedFields(entries)
	patch, err := json.Marshal([]map[string]any{{"op": "replace", "path": "", "value": object.Object}})
	if err != nil {
		return nil, err
	}
	written, err := r.client.resource(r.target).Patch(ctx, r.target.Name, types.JSONPatchType, patch,
		metav1.PatchOptions{FieldManager: rewriteManager, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
	switch {
	case apierrors.IsNotFound(err) || isOtherObject(err):
		return nil, replacedMeanwhile(r.target)
	case slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool { return cause.Field == "patch" }):
		// This refusal quotes the whole object, with what others keep in it.
		return nil, errors.Join(r.refusal, apierrors.NewBadRequest("the manifest does not fit the schema of its kind"))
	}
	return written, err
}
