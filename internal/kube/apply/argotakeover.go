package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// keepingManager holds the labels that Argo CD added to a manifest and that must outlast a takeover.
const keepingManager = "hubward-kept"

// Encounter says what an apply does with an object that bears Argo CD's marks, and is told what it found.
type Encounter struct {
	// Had says that Hubward has applied the object before, so that any mark is Argo CD taking it back.
	Had bool
	// Retakes says that Argo CD is known, or said, to have let go since.
	Retakes bool
	// Selectors gives those of the object's app. It may be nil.
	Selectors func() Selectors
	// Found is set to the marks of an object that is taken over.
	Found *ArgoMarks
}

// StillTrackedAs returns the Application that an object was taken from, if it has kept the label that Argo CD tracked it by.
func (e *Encounter) StillTrackedAs(live *unstructured.Unstructured) string {
	if e == nil || e.Found == nil || e.Found.ByID {
		return ""
	}
	labels := live.GetLabels()
	if slices.ContainsFunc(argoLabels, func(key string) bool { return labels[key] == e.Found.Application }) {
		return e.Found.Application
	}
	return ""
}

// ArgoError is the refusal to write an object that Argo CD has taken back.
type ArgoError struct{ Marks *ArgoMarks }

func (*ArgoError) Error() string { return "Argo CD has taken it back" }

// meetArgo comes before a write over a live object. It refuses one that is Argo CD's again, and readies one that was for the takeover.
func (c *Client) meetArgo(ctx context.Context, request Request, live *unstructured.Unstructured) error {
	encounter := request.Argo
	if encounter == nil {
		return nil
	}
	marks := ArgoMarksOf(live)
	switch {
	case marks == nil:
		return nil
	case !encounter.Retakes && (encounter.Had || marks.Returned):
		return &ArgoError{Marks: marks}
	case encounter.Found != nil:
		return nil
	}
	if err := c.keepLabels(ctx, request, live); err != nil {
		return fmt.Errorf("keeping the labels that Argo CD gave it: %w", err)
	}
	encounter.Found = marks
	return nil
}

// keepLabels gives a manager of their own to the added labels whose loss would restart pods, or hide the object from a selector.
func (c *Client) keepLabels(ctx context.Context, request Request, live *unstructured.Unstructured) error {
	wanted := &unstructured.Unstructured{}
	if err := json.Unmarshal(request.Manifest, &wanted.Object); err != nil {
		return err
	}
	kept := &unstructured.Unstructured{Object: map[string]any{}}
	labels, own := live.GetLabels(), wanted.GetLabels()
	maps.DeleteFunc(labels, func(key, value string) bool {
		_, isWanted := own[key]
		return isWanted || request.Argo.Selectors == nil || !request.Argo.Selectors().need(live, key, value)
	})
	if len(labels) > 0 {
		kept.SetLabels(labels)
	}
	path := []string{"spec", "template", "metadata", "labels", argoTemplateLabel}
	_, isWanted := descend(wanted.Object, path...)
	if value, has := descend(live.Object, path...); has && !isWanted {
		if err := unstructured.SetNestedField(kept.Object, value, path...); err != nil {
			return err
		}
	}
	if len(kept.Object) == 0 {
		return nil
	}
	kept.SetGroupVersionKind(live.GroupVersionKind())
	kept.SetName(live.GetName())
	encoded, err := kept.MarshalJSON()
	if err != nil {
		return err
	}
	shared, err := c.patch(ctx, request.Target, live.GetUID(), encoded, metav1.PatchOptions{FieldManager: keepingManager, Force: new(true)})
	if err == nil {
		*live = *shared
	}
	return err
}

// Untrack ends a takeover from Argo CD by removing a tracking ID that is not under its manager, as after a restore from
// a backup. Argo CD would prune by it all the same.
func (c *Client) Untrack(ctx context.Context, target Target, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if ArgoMarksOf(live) == nil || slices.ContainsFunc(managedFields(live), func(entry map[string]any) bool { return isArgoSync(entry, live) }) {
		return live, nil
	}
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"uid": live.GetUID(), "annotations": map[string]any{ArgoTrackingID: nil, ArgoInstallationID: nil}},
	})
	if err != nil {
		return nil, err
	}
	return c.resource(target).Patch(ctx, target.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
}
