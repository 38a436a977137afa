package simnode

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/loopback"
)

// crashLoopRestarts is a Job's default backoffLimit, so a Job that restarts in place fails too.
const crashLoopRestarts = 6

// podStatus returns the status that a pod should have. It is the same for the same pod and containers.
func podStatus(pod *corev1.Pod, containers map[string]*container) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	// The API server refuses to proxy to a loopback pod, so no request for one leaves this machine.
	status.HostIP, status.HostIPs = loopback.Host, []corev1.HostIP{{IP: loopback.Host}}
	status.PodIP, status.PodIPs = loopback.Host, []corev1.PodIP{{IP: loopback.Host}}
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now().Rfc3339Copy())
	}

	status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses = nil, nil, nil
	var blocker *corev1.ContainerStatus
	for _, spec := range pod.Spec.InitContainers {
		one := initStatus(spec, *status.StartTime)
		if blocker != nil {
			one = unstarted(spec)
		} else if blocksStart(pod, spec) {
			one = containerStatus(pod, spec, containers[spec.Name])
			blocker = &one
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, one)
	}
	for _, spec := range pod.Spec.Containers {
		one := containerStatus(pod, spec, containers[spec.Name])
		if blocker != nil {
			one = unstarted(spec)
		}
		status.ContainerStatuses = append(status.ContainerStatuses, one)
	}
	for _, ephemeral := range pod.Spec.EphemeralContainers {
		spec := corev1.Container(ephemeral.EphemeralContainerCommon)
		status.EphemeralContainerStatuses = append(status.EphemeralContainerStatuses, corev1.ContainerStatus{
			Name: spec.Name, Image: spec.Image, State: running(containers[spec.Name].started),
		})
	}

	if status.Phase = phase(status.ContainerStatuses); blocker != nil && blocker.State.Terminated != nil {
		status.Phase = corev1.PodFailed
	}
	ready := !slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	setCondition(&status, corev1.PodScheduled, true)
	setCondition(&status, corev1.PodInitialized, blocker == nil)
	setCondition(&status, corev1.ContainersReady, ready)
	setCondition(&status, corev1.PodReady, ready)
	return status
}

func unstarted(spec corev1.Container) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false), State: waiting("PodInitializing", "")}
}

func initStatus(spec corev1.Container, at metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Ready: true, State: terminated(0, at)}
	if spec.RestartPolicy != nil {
		status.State, status.Started = running(at), new(true)
	}
	return status
}

func containerStatus(pod *corev1.Pod, spec corev1.Container, c *container) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false)}
	behavior, exit := chosenBehavior(pod, spec), c.exit.Load()
	if behavior == Crash {
		exit = new(int32(1))
	}
	switch {
	case behavior == Missing:
		status.State = waiting("ImagePullBackOff", `Back-off pulling image "`+spec.Image+`": ErrImagePull: not found (simulated)`)
	case exit == nil:
		status.State, status.Started, status.Ready = running(c.started), new(true), behavior != Unready
	case *exit == 0 || pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		status.State = terminated(*exit, c.started)
	default:
		status.State = waiting("CrashLoopBackOff", "back-off restarting failed container "+spec.Name+" (simulated)")
		status.LastTerminationState, status.RestartCount = terminated(*exit, c.started), crashLoopRestarts
	}
	return status
}

func running(since metav1.Time) corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}}
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func terminated(exit int32, at metav1.Time) corev1.ContainerState {
	reason := "Completed"
	if exit != 0 {
		reason = "Error"
	}
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: exit, Reason: reason, StartedAt: at, FinishedAt: at}}
}

func phase(containers []corev1.ContainerStatus) corev1.PodPhase {
	result := corev1.PodSucceeded
	for _, c := range containers {
		switch {
		case c.State.Waiting != nil && c.RestartCount == 0:
			return corev1.PodPending
		case c.State.Terminated == nil:
			result = corev1.PodRunning
		case c.State.Terminated.ExitCode != 0 && result == corev1.PodSucceeded:
			result = corev1.PodFailed
		}
	}
	return result
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	switch {
	case !holds && kind == corev1.PodInitialized:
		condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotInitialized"
	case !holds && status.Phase == corev1.PodSucceeded:
		condition.Status, condition.Reason = corev1.ConditionFalse, "PodCompleted"
	case !holds:
		condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
	}
	at := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	switch {
	case at < 0:
		status.Conditions = append(status.Conditions, condition)
	case status.Conditions[at].Status != condition.Status:
		status.Conditions[at] = condition
	}
}
