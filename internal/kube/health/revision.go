package health

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	revisionAnnotation      = "deployment.kubernetes.io/revision"
	templateGenerationLabel = "pod-template-generation"
	rolloutHashLabel        = "rollouts-pod-template-hash"
)

var rolloutKind = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}

// Revision says how to find the pods of a workload's present template. It is zero for an object that runs none.
type Revision struct {
	// Template is a hash of the template.
	Template uint64
	// Selector is empty until the workload's controller has caught up. Owner is the name of the pods' controller.
	Selector, Owner string
	// InReplicaSet says that the selector finds the workload's ReplicaSets, and that Narrow is still to be called.
	InReplicaSet bool
	// Retries says that the workload has a limit of its own on crashes, as a Job has.
	Retries bool
	// Hash is that of a StatefulSet's present revision, if the selector also finds older pods: one that is not ready
	// keeps its controller from replacing any.
	Hash string
}

// RevisionOf returns where the pods are that tell more about an object.
func RevisionOf(workload *unstructured.Unstructured) Revision {
	revision := Revision{Owner: workload.GetName()}
	observed, _, _ := unstructured.NestedFieldNoCopy(workload.Object, "status", "observedGeneration")
	known := fmt.Sprint(observed) == strconv.FormatInt(workload.GetGeneration(), 10)
	var label, value string
	switch workload.GroupVersionKind().GroupKind() {
	case deploymentKind:
		// Until it has pods, the newest ReplicaSet may be that of the revision before.
		revision.InReplicaSet, known = true, known && countAt(workload, "status", "updatedReplicas") > 0
	case daemonSetKind:
		label, value = templateGenerationLabel, workload.GetAnnotations()[appsv1.DeprecatedTemplateGeneration]
	case replicaSetKind, replicationKind:
	case jobKind:
		if ofJob(workload).Health != v1alpha1.HealthProgressing {
			return Revision{}
		}
		revision.Retries, known = true, stringAt(workload, "status", "startTime") != ""
	case rolloutKind:
		label, value = rolloutHashLabel, stringAt(workload, "status", "currentPodHash")
		revision.Owner += "-" + value
	default:
		// A StatefulSet, or a custom resource that is modelled on one.
		if label, value = appsv1.ControllerRevisionHashLabelKey, stringAt(workload, "status", "updateRevision"); value == "" {
			return Revision{}
		}
		if waitsForOldPods(workload) {
			revision.Hash, label = value, ""
		}
	}
	if workload.GetDeletionTimestamp() != nil || workload.GetNamespace() == "" {
		return Revision{}
	}
	if revision.Template = templateHash(workload); known && (label == "" || value != "") {
		revision.Selector = podSelector(workload, label, value)
	}
	return revision
}

// waitsForOldPods leaves out a set with a partition, where a deleted pod may come back as it was.
func waitsForOldPods(set *unstructured.Unstructured) bool {
	return set.GroupVersionKind().GroupKind() == statefulSetKind && countAt(set, "spec", "updateStrategy", "rollingUpdate", "partition") == 0 &&
		(stringAt(set, "spec", "podManagementPolicy") != string(appsv1.ParallelPodManagement) || updatesOnDelete(set))
}

func templateHash(workload *unstructured.Unstructured) uint64 {
	template, _, _ := unstructured.NestedFieldNoCopy(workload.Object, "spec", "template")
	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(template) // It was decoded from JSON.
	return hash.Sum64()
}

// podSelector returns the workload's selector with one more label, if given, or "" if that is no selector.
func podSelector(workload *unstructured.Unstructured, label, value string) string {
	written, _, _ := unstructured.NestedMap(workload.Object, "spec", "selector")
	if workload.GroupVersionKind().GroupKind() == replicationKind {
		written = map[string]any{"matchLabels": written}
	}
	var selector metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &selector) != nil {
		return ""
	}
	if label != "" {
		selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{label: value})
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}

// Narrow returns the revision of a Deployment's newest ReplicaSet, if it has any among those given. The Deployment's
// own annotation would not do: after a revert it is the last to change.
func (r Revision) Narrow(sets []unstructured.Unstructured) (Revision, bool) {
	sets = slices.DeleteFunc(slices.Clone(sets), func(set unstructured.Unstructured) bool { return !r.owns(&set) })
	if len(sets) == 0 {
		return r, false
	}
	number := func(set *unstructured.Unstructured) int {
		number, _ := strconv.Atoi(set.GetAnnotations()[revisionAnnotation]) // One without a number is the oldest.
		return number
	}
	newest := slices.MaxFunc(sets, func(a, b unstructured.Unstructured) int { return cmp.Compare(number(&a), number(&b)) })
	return Revision{Template: r.Template, Owner: newest.GetName(), Selector: cmp.Or(podSelector(&newest, "", ""), r.Selector)}, true
}

func (r Revision) owns(object *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.Name == r.Owner && object.GetDeletionTimestamp() == nil
}

// Troubles returns what a pod adds to its workload's health. Before is what the same pod gave last.
func (r Revision) Troubles(pod *unstructured.Unstructured, before []Trouble, now time.Time) []Trouble {
	status, err := podStatus(pod)
	// A pod that has failed, as by an eviction, is replaced.
	if failed := status.Phase == corev1.PodFailed; err != nil || !r.owns(pod) || failed && !r.Retries {
		return nil
	}
	troubles := slices.DeleteFunc(troublesOf(pod, status), func(t Trouble) bool { return t.At(now) == v1alpha1.HealthHealthy })
	if r.Hash != "" && pod.GetLabels()[appsv1.ControllerRevisionHashLabelKey] != r.Hash {
		return asObstacle(pod, troubles, now)
	}
	for i := range troubles {
		trouble := &troubles[i]
		if r.Retries && (trouble.ended || status.Phase == corev1.PodFailed) {
			trouble.Fails = false
		}
		// A kubelet may give the cause of a failed pull, and then only say that it backs off.
		if slices.ContainsFunc(before, func(old Trouble) bool {
			return old.container == trouble.container && !old.ended && !trouble.ended && old.At(now) == v1alpha1.HealthDegraded
		}) {
			trouble.From = time.Time{}
		}
	}
	return troubles
}

// asObstacle never makes a workload Degraded, since the present template is not at fault.
func asObstacle(old *unstructured.Unstructured, troubles []Trouble, now time.Time) []Trouble {
	if condition(old, "Ready")["status"] == "True" {
		return nil
	}
	if worst, troubled := worstTrouble(troubles, now); troubled {
		return []Trouble{{Message: "it is of an earlier revision and blocks the rollout, so delete it: " + worst.Message}}
	}
	return []Trouble{{Message: "it is of an earlier revision and blocks the rollout, so delete it unless it is about to be ready"}}
}

// Finding is what a workload's pods come to. It is zero if none is in trouble.
type Finding struct {
	Health  v1alpha1.Health
	Message string
	// Crashes says that it stands even while the workload counts every pod as available.
	Crashes bool
}

// SumUp returns the finding for some pods' troubles, by the pods' names, and when time alone changes it, or zero.
func SumUp(pods map[string][]Trouble, now time.Time) (finding Finding, next time.Time) {
	others := 0
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		next = sooner(next, nextChange(pods[name], now), now)
		trouble, troubled := worstTrouble(pods[name], now)
		switch health := trouble.At(now); {
		case !troubled:
			continue
		case Worse(health, finding.Health):
			finding.Health, finding.Message, others = health, "Pod "+name+": "+trouble.Message, 0
		case health == finding.Health:
			others++
		}
		finding.Crashes = finding.Crashes || trouble.crashes
	}
	if others > 0 {
		finding.Message += fmt.Sprintf(" (and %d more pods)", others)
	}
	return finding, next
}

// With returns a workload's verdict in the light of its pods.
func (v Verdict) With(finding Finding) Verdict {
	judged := v
	switch {
	case finding.Message == "", v.Health == v1alpha1.HealthHealthy && !finding.Crashes:
		return v
	case Worse(finding.Health, v.Health):
		judged = verdict(finding.Health, finding.Message)
	default:
		judged.Message = verdict(v.Health, strings.TrimPrefix(v.Message+"; "+finding.Message, "; ")).Message
	}
	judged.Rule = v.Rule
	return judged
}
