package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// adoptionManager shares the agent's label on each object that Hubward found rather than made. That outlasts the
// agent's state, and does not come along with a copy of the object.
const adoptionManager = "hubward-adopted"

// The annotations by which Helm knows a release's objects.
const (
	HelmReleaseName      = "meta.helm.sh/release-name"
	HelmReleaseNamespace = "meta.helm.sh/release-namespace"
)

// ErrHelms is the refusal of an object under SparingHelms.
var ErrHelms = errors.New("it belongs to a Helm release")

type sparingHelms struct{}

// SparingHelms has an apply leave untouched an object that it finds to be of a Helm release, and return ErrHelms.
func SparingHelms(ctx context.Context) context.Context {
	return context.WithValue(ctx, sparingHelms{}, true)
}

// IsForeign reports whether an object was made neither by the agent in that namespace, nor by a tool whose place it takes.
func IsForeign(agent string, live *unstructured.Unstructured) bool {
	return isMarked(live) || !WrittenBy(agent, live) && !isHelms(live) && !isArgos(live) && !isPristineAccount(live)
}

func isMarked(live *unstructured.Unstructured) bool {
	return hasManager(live, func(name string) bool { return name == adoptionManager })
}

func hasManager(live *unstructured.Unstructured, matches func(name string) bool) bool {
	return slices.ContainsFunc(managedFields(live), func(entry map[string]any) bool {
		name, _ := entry["manager"].(string)
		return matches(name)
	})
}

// isHelms needs the manager too, as annotations get copied. Helm names that after its executable, and annotates no hook as a release's.
func isHelms(live *unstructured.Unstructured) bool {
	annotations := live.GetAnnotations()
	return (annotations[HelmReleaseName] != "" || annotations["helm.sh/hook"] != "") &&
		hasManager(live, func(name string) bool { return strings.Contains(strings.ToLower(name), "helm") })
}

// isArgos takes an object with another's tracking ID for a copy. Any label may be the one that Argo CD tracks by.
func isArgos(live *unstructured.Unstructured) bool {
	if live.GetAnnotations()[ArgoTrackingID] != "" {
		return trackedApplication(live) != ""
	}
	return len(live.GetLabels()) > 0 && ArgoMarksOf(live) != nil
}

// isPristineAccount is true of the account that Kubernetes gives each namespace, and gives it again, while nobody has changed it.
func isPristineAccount(live *unstructured.Unstructured) bool {
	key := manifest.KeyOf(live)
	return key.Group == "" && key.Kind == "ServiceAccount" && key.Name == "default" &&
		!hasManager(live, func(name string) bool { return name != "kube-controller-manager" })
}

// markForeign marks an object that is not Hubward's own before the first apply, which would make it look so.
func (c *Client) markForeign(ctx context.Context, request Request, live *unstructured.Unstructured) error {
	var wanted metav1.PartialObjectMetadata
	if err := json.Unmarshal(request.Manifest, &wanted); err != nil {
		return err
	}
	agent, foreign := wanted.Labels[LabelAgent], request.Adopted
	if live.GetUID() != request.UID {
		if ctx.Value(sparingHelms{}) != nil && live.GetAnnotations()[HelmReleaseName] != "" && !WrittenBy(agent, live) {
			return ErrHelms
		}
		foreign = IsForeign(agent, live)
	}
	if agent == "" || !foreign || isMarked(live) && live.GetLabels()[LabelAgent] == agent {
		return nil
	}
	// A manifest that is refused leaves the object untouched.
	trial := metav1.PatchOptions{FieldManager: FieldManager, Force: new(true), DryRun: []string{metav1.DryRunAll}}
	fitted, err := withLiveValues(request, live)
	if err == nil {
		_, err = c.patch(ctx, request.Target, live.GetUID(), fitted, trial)
	}
	if err != nil {
		return err
	}
	mark, err := json.Marshal(map[string]any{
		"apiVersion": live.GetAPIVersion(),
		"kind":       live.GetKind(),
		"metadata":   map[string]any{"name": live.GetName(), "labels": map[string]string{LabelAgent: agent}},
	})
	if err != nil {
		return err
	}
	marked, err := c.patch(ctx, request.Target, live.GetUID(), mark, metav1.PatchOptions{FieldManager: adoptionManager, Force: new(true)})
	if err != nil {
		return fmt.Errorf("marking it as adopted: %w", err)
	}
	*live = *marked
	return nil
}

// Preview returns a manifest as it would be applied over an object, which may be nil.
func Preview(encoded []byte, rules ignore.Rules, live *unstructured.Unstructured) (_ *unstructured.Unstructured, err error) {
	if live != nil {
		if encoded, err = withLiveValues(Request{Manifest: encoded, Ignore: rules}, live); err != nil {
			return nil, err
		}
	}
	wanted := &unstructured.Unstructured{}
	return wanted, wanted.UnmarshalJSON(encoded)
}

func withLiveValues(request Request, live *unstructured.Unstructured) ([]byte, error) {
	var wanted map[string]any
	if err := json.Unmarshal(request.Manifest, &wanted); err != nil {
		return nil, err
	}
	if _, err := keepLiveValues(wanted, live, request); err != nil {
		return nil, err
	}
	return json.Marshal(wanted)
}
