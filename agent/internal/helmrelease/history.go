package helmrelease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/metadata"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
)

// The values of the label owner, and the kinds that Helm's drivers store records in.
const (
	ownerHelm, ownerRetired   = "helm", "hubward"
	secretKind, configMapKind = "Secret", "ConfigMap"
)

// ErrChanged says that Helm has worked on a release since it was read.
var ErrChanged = errors.New("it has changed since it was read")

// revision is a record by its labels, as Helm selects it.
type revision struct {
	state.Ref
	uid             types.UID
	resourceVersion string
	number          int
	status          string
	retired         bool
}

// History is the records of one release in one place, oldest first.
type History []revision

func (h History) newest() revision { return h[len(h)-1] }

// unretired returns what Helm sees of it.
func (h History) unretired() History {
	return slices.DeleteFunc(slices.Clone(h), func(r revision) bool { return r.retired })
}

// resumed returns what Helm sees, with the retired records too if a takeover of this very history has begun.
func (h History) resumed(begun []state.HelmRecord) History {
	for _, record := range begun {
		if len(h) > 0 && record.UID == h.newest().uid {
			return h
		}
	}
	return h.unretired()
}

func resourceOf(kind string) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
}

// list returns the histories of some releases, or of all, by name. It takes one request, for metadata alone.
func list(ctx context.Context, client metadata.Interface, kind, namespace string, names []string) (map[string]History, error) {
	selector := fmt.Sprintf("owner in (%s,%s)", ownerHelm, ownerRetired)
	if len(names) > 0 {
		// Helm has no release whose name cannot be a label.
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(validation.IsValidLabelValue(name)) > 0 })
		if len(names) == 0 {
			return nil, nil
		}
		selector += ",name in (" + strings.Join(names, ",") + ")"
	}
	found, err := client.Resource(resourceOf(kind)).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("looking for Helm's records in namespace %s: %w", namespace, err)
	}
	histories := map[string]History{}
	for _, item := range found.Items {
		if number, err := strconv.Atoi(item.Labels["version"]); err == nil {
			histories[item.Labels["name"]] = append(histories[item.Labels["name"]], revision{
				Ref: state.Ref{Version: "v1", Kind: kind, Namespace: namespace, Name: item.Name}, uid: item.UID, resourceVersion: item.ResourceVersion,
				number: number, status: item.Labels["status"], retired: item.Labels["owner"] == ownerRetired,
			})
		}
	}
	for _, history := range histories {
		slices.SortStableFunc(history, func(a, b revision) int { return cmp.Compare(a.number, b.number) })
	}
	return histories, nil
}

// Retire hides every revision of a release from Helm. It may be repeated. The newest goes last, so that until then
// Helm still has the release as it was, and never an older revision for the present one.
func Retire(ctx context.Context, client metadata.Interface, record state.HelmRecord) error {
	histories, err := list(ctx, client, record.Newest.Kind, record.Newest.Namespace, []string{record.Name})
	if err != nil {
		return err
	}
	history := histories[record.Name].resumed([]state.HelmRecord{record})
	if len(history) == 0 || history.newest().uid != record.UID || history.newest().status != record.Status {
		return ErrChanged
	}
	for _, r := range history.unretired() {
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"labels":{"owner":%q}}}`, r.resourceVersion, ownerRetired)
		_, err := client.Resource(resourceOf(r.Kind)).Namespace(r.Namespace).Patch(ctx, r.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: apply.FieldManager})
		if err != nil {
			return fmt.Errorf("%s: %w", r.Ref, err)
		}
	}
	return nil
}
