package simnode

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Behavior is what a container does on this node. A container gets one as its image's tag, as in nginx:crash,
// or all of a pod's get one as the value of BehaviorAnnotation.
//
// Without one a container runs and is ready, unless its pod is not restarted always. Then it finishes at once,
// with the exit status of its command if package shell knows that; but outside a Job, one that sleeps or
// reads its standard input runs on.
type Behavior string

// BehaviorAnnotation on a pod overrides its images' tags, and may be changed while the pod runs.
const BehaviorAnnotation = "simnode.hubward.io/behavior"

const (
	// Ready runs and is ready, even in a Job, which then never ends.
	Ready Behavior = "ready"
	// Unready runs and never becomes ready.
	Unready Behavior = "unready"
	// Crash exits with status 1: the pod fails, or is in CrashLoopBackOff if it is restarted.
	Crash Behavior = "crash"
	// Missing is in ImagePullBackOff.
	Missing Behavior = "missing"
	// Unschedulable keeps the pod from the node, if it is not on it yet.
	Unschedulable Behavior = "unschedulable"
)

// chosenBehavior returns "" if the pod chooses none for the container.
func chosenBehavior(pod *corev1.Pod, container corev1.Container) Behavior {
	for _, name := range []string{pod.Annotations[BehaviorAnnotation], tagOf(container)} {
		if slices.Contains([]Behavior{Ready, Unready, Crash, Missing, Unschedulable}, Behavior(name)) {
			return Behavior(name)
		}
	}
	return ""
}

func tagOf(container corev1.Container) string {
	return container.Image[strings.LastIndex(container.Image, ":")+1:]
}

// blocksStart reports whether an init container fails. Only its own tag makes it, which the annotation can override.
func blocksStart(pod *corev1.Pod, container corev1.Container) bool {
	behavior := chosenBehavior(pod, container)
	return (behavior == Crash || behavior == Missing) && behavior == Behavior(tagOf(container))
}

func isUnschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(container corev1.Container) bool {
		return chosenBehavior(pod, container) == Unschedulable
	})
}

// finishesAtOnce reports whether a container with no chosen Behavior is a task rather than a service.
func finishesAtOnce(pod *corev1.Pod, container corev1.Container) bool {
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		return false
	}
	for _, owner := range pod.OwnerReferences {
		if owner.Kind == "Job" {
			return true
		}
	}
	return !container.Stdin && !strings.Contains(strings.Join(commandOf(container), " "), "sleep")
}

func commandOf(container corev1.Container) []string {
	return slices.Concat(container.Command, container.Args)
}
