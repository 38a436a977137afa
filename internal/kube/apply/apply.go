package apply

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/kube/ignore"
)

// Request is one object to apply.
type Request struct {
	Target
	// Manifest is JSON.
	Manifest []byte
	// Previous is the manifest that was last applied, or nil. What only that has goes, also if a person has edited it.
	Previous []byte
	// Ignore names the fields that keep their live value once the object exists.
	Ignore ignore.Rules
	// UID is that of the object as last applied. Any other object of this name is adopted.
	UID types.UID
	// Adopted says that Hubward did not make that object.
	Adopted bool
	// Seen is the UID of an object of this name that is known to be of the agent's writing, as for another app.
	Seen types.UID
	// Drifted says that others have changed the object, so that a conflict is to be expected.
	Drifted bool
	// OwnsReplicas says that the last apply set spec.replicas.
	OwnsReplicas bool
	// Autoscalers are the changes that the object's own app is making to autoscalers.
	Autoscalers Autoscalers
	// Argo says what to do about Argo CD's marks. Nil takes the object over.
	Argo *Encounter
	// Leaving are the app's objects of the same kind that it no longer wants. Only CheckReplacement heeds them.
	Leaving []types.NamespacedName

	// takesOver says that UID is that of an object which this very apply has taken from another tool.
	takesOver bool
}

// Result is what came of an apply.
type Result struct {
	// Live is the object as the API server has it now.
	Live *unstructured.Unstructured
	// Before is the object as it was found, and OtherManagers are those that had changed it, if it was read first.
	Before        *unstructured.Unstructured
	OtherManagers []string
}

// Apply makes an object what its manifest says. In the routine case that takes one request: the apply does
// not force, and the object is read only if that is refused, or leaves behind what the manifest no longer has.
func (c *Client) Apply(ctx context.Context, request Request) (Result, error) {
	var result Result
	var err error
	request.Manifest = withoutServerFilled(request.Manifest)
	readFirst := request.Drifted || !request.Ignore.IsEmpty() || request.OwnsReplicas && !setsReplicas(request.Manifest) ||
		cmp.Or(request.UID, request.Seen) != "" && hasBlankKeys(request.Manifest)
	var due *rewrite
	if !readFirst {
		result.Live, err = c.patch(ctx, request.Target, cmp.Or(request.UID, request.Seen), request.Manifest, metav1.PatchOptions{FieldManager: FieldManager})
		if err == nil {
			due, err = c.dueRewrite(ctx, request, result.Live, request.Manifest)
		}
	}
	if readFirst || due != nil || apierrors.IsConflict(err) || mayRewrite(err) {
		// Until an apply has landed, the object shows what others have done to the previous manifest.
		request.Drifted = due == nil
		result, err = c.applyOverLive(ctx, request)
	}
	if err != nil || result.Live.GetUID() == request.UID {
		return result, err
	}

	tookFields, err := c.adopt(ctx, request, result.Live)
	if err != nil || !tookFields {
		return result, err
	}
	request.UID, request.Adopted, request.Drifted, request.takesOver = result.Live.GetUID(), false, false, true
	// Fields that the earlier tool set and the manifest lacks are ours now, and go with one more apply.
	return c.applyOverLive(ctx, request)
}

// applyOverLive forces the manifest, except for what it must leave to others.
func (c *Client) applyOverLive(ctx context.Context, request Request) (result Result, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := c.Get(ctx, request.Target)
		if err != nil {
			return err
		}
		manifest := request.Manifest
		var refusal error
		if live != nil {
			result.Before, result.OtherManagers = live, otherManagers(live)
			if err := c.meetArgo(ctx, request, live); err != nil {
				return err
			}
			if refusal = c.markForeign(ctx, request, live); refusal != nil && !mayRewrite(refusal) {
				return refusal
			}
			if manifest, err = c.fit(ctx, request, live); err != nil {
				return err
			}
		}
		if refusal == nil {
			if result.Live, refusal = c.force(ctx, request, live, manifest); !mayRewrite(refusal) {
				return refusal
			}
		}
		r, err := c.newRewrite(ctx, request, live, manifest)
		if err != nil {
			return err
		}
		r.refusal = refusal
		result.Live, err = r.run(ctx)
		return err
	})
	return result, err
}

// force applies a manifest over the live object, which may be nil.
func (c *Client) force(ctx context.Context, request Request, live *unstructured.Unstructured, manifest []byte) (*unstructured.Unstructured, error) {
	options := metav1.PatchOptions{FieldManager: FieldManager, Force: new(true)}
	if live == nil {
		return c.patch(ctx, request.Target, "", manifest, options)
	}
	due, err := c.dueRewrite(ctx, request, live, manifest)
	if err != nil {
		return nil, err
	}
	if due != nil && slices.ContainsFunc(managedFields(live), func(entry map[string]any) bool { return entry["apiVersion"] != live.GetAPIVersion() }) {
		// Only an apply tells whether the managers' versions are in the way. A rewrite would silently lose them all.
		trial := options
		trial.DryRun = []string{metav1.DryRunAll}
		if _, err := c.patch(ctx, request.Target, live.GetUID(), manifest, trial); isUnmergeable(err) {
			return nil, err
		}
	}
	if due != nil {
		// Where the leftovers may not go, the manifest may still be applied.
		if written, err := due.run(ctx); err == nil || !IsLasting(err) && !apierrors.IsForbidden(err) {
			return written, err
		}
	}
	return c.patch(ctx, request.Target, live.GetUID(), manifest, options)
}

// fit returns the manifest with ignored fields at their live values, and without replicas that are an autoscaler's.
func (c *Client) fit(ctx context.Context, request Request, live *unstructured.Unstructured) ([]byte, error) {
	wanted := &unstructured.Unstructured{}
	if err := json.Unmarshal(request.Manifest, &wanted.Object); err != nil {
		return nil, err
	}
	fleeting, err := keepLiveValues(wanted.Object, live, request)
	if err != nil {
		return nil, err
	}
	handedOver, err := c.yieldReplicas(ctx, request, wanted, live)
	if err != nil {
		return nil, err
	}
	if fleeting && !handedOver {
		// The values just copied must still be the live ones when the apply lands.
		wanted.SetResourceVersion(live.GetResourceVersion())
	}
	return json.Marshal(wanted.Object)
}
