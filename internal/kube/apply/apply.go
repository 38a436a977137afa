package apply

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
)

// Request is one object to apply.
type Request struct {
	Target
	// Manifest is JSON.
	Manifest []byte
	// Ignore has JSON pointers to fields that keep their live value once the object exists.
	Ignore []string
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
	// Leaving are the app's objects of the same kind that it no longer wants. Only CheckReplacement heeds them.
	Leaving []types.NamespacedName
}

// Result is what came of an apply.
type Result struct {
	// Live is the object as the API server has it now.
	Live *unstructured.Unstructured
	// OtherManagers are those that had changed the object, if it was read first.
	OtherManagers []string
}

// Apply makes an object what its manifest says. In the routine case that takes one request: the apply does
// not force, and the object is read only if that meets a field of someone else's, or an object that was not expected.
func (c *Client) Apply(ctx context.Context, request Request) (Result, error) {
	var result Result
	var err error
	request.Manifest = withoutServerFilled(request.Manifest)
	readFirst := request.Drifted || len(request.Ignore) > 0 || request.OwnsReplicas && !setsReplicas(request.Manifest)
	if !readFirst {
		result.Live, err = c.patch(ctx, request.Target, cmp.Or(request.UID, request.Seen), request.Manifest, metav1.PatchOptions{FieldManager: FieldManager})
	}
	if readFirst || apierrors.IsConflict(err) {
		result, err = c.applyOverLive(ctx, request)
	}
	if err != nil || result.Live.GetUID() == request.UID {
		return result, err
	}

	tookFields, err := c.adopt(ctx, request.Target, result.Live)
	if err != nil || !tookFields {
		return result, err
	}
	request.UID, request.Adopted = result.Live.GetUID(), false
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
		manifest, uid := request.Manifest, types.UID("")
		if live != nil {
			result.OtherManagers, uid = otherManagers(live), live.GetUID()
			if err := c.markForeign(ctx, request, live); err != nil {
				return err
			}
			if manifest, err = c.fit(ctx, request, live); err != nil {
				return err
			}
		}
		result.Live, err = c.patch(ctx, request.Target, uid, manifest, metav1.PatchOptions{FieldManager: FieldManager, Force: new(true)})
		return err
	})
	return result, err
}

// fit returns the manifest with ignored fields at their live values, and without replicas that are an autoscaler's.
func (c *Client) fit(ctx context.Context, request Request, live *unstructured.Unstructured) ([]byte, error) {
	wanted := &unstructured.Unstructured{}
	if err := json.Unmarshal(request.Manifest, &wanted.Object); err != nil {
		return nil, err
	}
	handedOver, err := c.yieldReplicas(ctx, request, wanted, live)
	if err != nil {
		return nil, err
	}
	if keepLiveValues(wanted.Object, live.Object, request.Ignore) && !handedOver {
		// The values just copied must still be the live ones when the apply lands.
		wanted.SetResourceVersion(live.GetResourceVersion())
	}
	return json.Marshal(wanted.Object)
}
