package rehearse

import (
	"context"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Admission meets a workload's pods only once its controller makes them. This dry-runs one in its place.

const (
	enforceLabel = "pod-security.kubernetes.io/enforce"
	podsRefused  = "the API server would take it, but refuse its pods: "
	podsUnknown  = "its pods are not checked: "
)

var lacksPrerequisite = regexp.MustCompile(`serviceaccount "[^"]*" not found|no PriorityClass with name|RuntimeClass "[^"]*" not found`)

// admitPods gives an outcome the verdict on its pods. The workloads are what the real and the blind write would leave,
// and nil where they have none to try.
func (r *rehearsal) admitPods(ctx context.Context, a *app, o *outcome, step *plan.Step, actual, blind *unstructured.Unstructured) {
	pod, twin := podOf(actual, o.ref), podOf(blind, o.ref)
	if pod != nil && twin != nil {
		shareChecksums(pod, twin)
	}
	alike := reflect.DeepEqual(pod, twin)
	if r.locked(func() { a.unlike.pods = a.unlike.pods || !alike }); pod == nil {
		return
	}
	client, err := r.client(step)
	if err == nil {
		_, err = client.Create(ctx, apply.Target{Resource: corev1.SchemeGroupVersion.WithResource("pods"), Namespace: o.ref.Namespace}, pod)
	}
	if o.pods = r.altered.verdictOnPod(err, o.ref, r.mayBeBrought(a)); o.pods == nil {
		return
	}
	if !o.pods.whole && alike {
		var live *unstructured.Unstructured
		if o.change != v1alpha1.PlannedCreate {
			live = blind.DeepCopy()
		}
		o.pods.message += r.quoterWith(a, step, new(a.blind(step.Object)), live).refusal(err)
	}
	if !o.pods.refuses && len(o.warnings) > 0 {
		o.enforced = r.enforcedIn(ctx, o.ref.Namespace)
	}
}

// admitPodsOfManifest is for a hook or a replacement, whose dry run returns nothing.
func (r *rehearsal) admitPodsOfManifest(ctx context.Context, a *app, o *outcome, step *plan.Step) {
	started := func(object state.Object) *unstructured.Unstructured {
		decoded, err := object.Decode()
		if err != nil {
			return nil
		}
		return ifMakingPods(nil, decoded, v1alpha1.PlannedCreate)
	}
	r.admitPods(ctx, a, o, step, started(*step.Object), started(a.blind(step.Object)))
}

// shareChecksums keeps the hash of a generated password from making a pod one that cannot be told of.
func shareChecksums(pod, twin *unstructured.Unstructured) {
	annotations := pod.GetAnnotations()
	for key, value := range twin.GetAnnotations() {
		if _, has := annotations[key]; has && strings.Contains(key, "checksum") {
			annotations[key] = value
		}
	}
	pod.SetAnnotations(annotations)
}

// verdictOnPod returns nil for a pod that is admitted. Unless it is whole, the server's words are still to be added.
// Expected says that another app of the change may bring what the pod lacks.
func (al *alterations) verdictOnPod(err error, workload state.Ref, expected bool) *verdict {
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil
	}
	v, text := new(verdict), err.Error()
	switch v.cause, v.refuses = classify(err); {
	case v.cause == v1alpha1.CauseQuota, strings.Contains(text, "status unknown for quota"):
		// Quotas come last in admission, and only the budget knows which pods go to make room.
		return nil
	case !v.refuses:
	case strings.Contains(text, `serviceaccount "default" not found`):
		*v = verdict{cause: v1alpha1.CauseUnavailable, message: "the cluster has not made the namespace's default service account", whole: true}
	case expected && lacksPrerequisite.MatchString(text):
		*v = verdict{cause: v1alpha1.CauseCreated, message: "another app of the change may bring what they need; as things are now, "}
	case slices.Contains(al.namespaces, workload.Namespace) && deniedByAdmission.MatchString(text):
		*v = verdict{cause: v1alpha1.CauseCreated, message: "the change itself alters the namespace; as that is now: "}
	case slices.Contains(al.ranges, workload.Namespace) && !lacksPrerequisite.MatchString(text):
		*v = verdict{cause: v1alpha1.CauseCreated, message: "the change itself alters a LimitRange of the namespace; as that is now: "}
	case workload.IsCustom():
		*v = verdict{cause: v.cause, message: "its controller may add to the template; as that is, "}
	}
	if al.doubt(v, workload, err); v.refuses {
		v.message = podsRefused
	} else {
		v.message = podsUnknown + v.message
	}
	return v
}

// enforcedIn returns how a warning of Pod Security begins if the namespace refuses such pods, or "".
func (r *rehearsal) enforcedIn(ctx context.Context, name string) string {
	namespaces := r.Cluster.Own.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
	namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
	if err != nil || namespace.Labels[enforceLabel] == "" || slices.Contains(r.altered.namespaces, name) {
		return ""
	}
	return `would violate PodSecurity "` + namespace.Labels[enforceLabel] + ":"
}

// addPods tells of the app's pods. If any are unlike the blind ones, it gives one finding, with no workload and no reason.
func (a *app) addPods() {
	var failed, refused bool
	for _, o := range a.sortedOutcomes() {
		if o.pods == nil {
			continue
		} else if failed, refused = true, refused || o.pods.refuses; !a.unlike.pods {
			a.find(&o.ref, o.pods)
		}
	}
	const why = "; which and why is withheld, as they have what the app reads from the cluster or has generated before"
	switch {
	case !a.unlike.pods:
	case refused:
		a.find(nil, &verdict{cause: v1alpha1.CauseAdmission, refuses: true, message: "the API server would refuse some of its pods" + why})
	case failed:
		a.find(nil, &verdict{cause: v1alpha1.CauseSecrets, message: "some of its pods are not checked" + why})
	}
}
