package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// A container that has ended suspectEnds times is not trusted the moment it runs again, and at loopEnds it is in a
	// crash loop. The kubelet waits 0, 10 and 20 seconds in between, which gives a database half a minute to come up.
	suspectEnds, loopEnds = 2, 4
	// steadyAfter is how long such a container must run, unless twice its last run is longer.
	steadyAfter = 30 * time.Second
	// longRun is the run after which the kubelet forgets the crashes before it.
	longRun = 10 * time.Minute
	// pullGrace covers the kubelet's second attempt at an image, and startGrace a Secret that an operator is about to make.
	pullGrace, startGrace = 30 * time.Second, time.Minute
	// troubleBytes leaves room in a message for what waits for the pod.
	troubleBytes = limit.MessageBytes / 2
)

var (
	pullReasons     = []string{"ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed"}
	hopelessReasons = []string{"InvalidImageName", "ErrImageNeverPull"}
	// absentImage is how runtimes and registries say that another attempt is of no use.
	absentImage = []string{"not found", "notfound", "manifest unknown", "does not exist"}
)

// Trouble is what keeps a pod, or one of its containers, from working.
type Trouble struct {
	container string
	// Message is masked and clipped.
	Message string
	// Fails says that it is a failure from From on, rather than a wait.
	Fails bool
	From  time.Time
	// Until, if set, is when it is over unless the pod changes.
	Until time.Time
	// ended says that the container has run, and crashes that it keeps ending, so that being ready in between proves nothing.
	ended, crashes bool
}

// At returns the health that the trouble gives at a time.
func (t Trouble) At(now time.Time) v1alpha1.Health {
	switch {
	case !t.Until.IsZero() && !now.Before(t.Until):
		return v1alpha1.HealthHealthy
	case t.Fails && !now.Before(t.From):
		return v1alpha1.HealthDegraded
	}
	return v1alpha1.HealthProgressing
}

// nextChange returns the first time after now at which the troubles give another health, or zero.
func nextChange(troubles []Trouble, now time.Time) (next time.Time) {
	for _, trouble := range troubles {
		next = sooner(sooner(next, trouble.From, now), trouble.Until, now)
	}
	return next
}

func sooner(next, candidate, now time.Time) time.Time {
	if candidate.After(now) && (next.IsZero() || candidate.Before(next)) {
		return candidate
	}
	return next
}

// worstTrouble returns the first of the worst troubles that are not over, if any.
func worstTrouble(troubles []Trouble, now time.Time) (worst Trouble, found bool) {
	for _, trouble := range troubles {
		if health := trouble.At(now); health != v1alpha1.HealthHealthy && (!found || Worse(health, worst.At(now))) {
			worst, found = trouble, true
		}
	}
	return worst, found
}

func ofPod(pod *unstructured.Unstructured, now time.Time) Verdict {
	status, err := podStatus(pod)
	if err != nil {
		return verdict(v1alpha1.HealthUnknown, "its status is not a pod's: "+err.Error())
	}
	trouble, troubled := worstTrouble(troublesOf(pod, status), now)
	switch {
	case status.Phase == corev1.PodSucceeded:
		return healthy
	case troubled:
		return verdict(trouble.At(now), trouble.Message)
	case status.Phase != corev1.PodRunning:
		return waitingf("Pod has not started")
	case cmp.Or(stringAt(pod, "spec", "restartPolicy"), "Always") != "Always":
		return waitingf("Pod has not finished")
	case condition(pod, "Ready")["status"] != "True":
		return waitingf("Pod is not ready")
	}
	return healthy
}

// PodChangesAt returns when time alone gives a pod another verdict. It is zero for never, and for any other kind.
func PodChangesAt(object *unstructured.Unstructured, now time.Time) time.Time {
	if object.GroupVersionKind().GroupKind() != podKind {
		return time.Time{}
	}
	status, _ := podStatus(object) // One that cannot be read has no troubles.
	return nextChange(troublesOf(object, status), now)
}

// IsRunningPod reports whether an object is a pod that has not ended, and so may yet succeed whatever its health.
func IsRunningPod(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == podKind && !slices.Contains([]string{"Failed", "Succeeded"}, stringAt(object, "status", "phase"))
}

func podStatus(pod *unstructured.Unstructured) (*corev1.PodStatus, error) {
	status := &corev1.PodStatus{}
	content, _ := pod.Object["status"].(map[string]any)
	return status, runtime.DefaultUnstructuredConverter.FromUnstructured(content, status)
}

func troublesOf(pod *unstructured.Unstructured, status *corev1.PodStatus) []Trouble {
	troubles := findTroubles(status, pod.GetCreationTimestamp().Time)
	if len(troubles) == 0 {
		return nil
	}
	var secrets mask.Secrets
	secrets.AddObject(pod.Object)
	for i := range troubles {
		troubles[i].Message = limit.Clip(secrets.Text(troubles[i].Message), troubleBytes)
	}
	return troubles
}

func findTroubles(status *corev1.PodStatus, created time.Time) (troubles []Trouble) {
	switch status.Phase {
	case corev1.PodSucceeded:
		return nil
	case corev1.PodFailed:
		return []Trouble{{Message: podFailure(status), Fails: true}}
	default:
	}
	began := created
	if status.StartTime != nil {
		began = status.StartTime.Time
	}
	initialized := began
	for _, c := range status.Conditions {
		switch {
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse:
			return []Trouble{{Message: withCause("it waits for a node", c.Reason, c.Message)}}
		case c.Type == corev1.PodInitialized && c.Status == corev1.ConditionTrue:
			initialized = latest(began, c.LastTransitionTime.Time)
		}
	}
	for i := range status.InitContainerStatuses {
		container := &status.InitContainerStatuses[i]
		if end := container.State.Terminated; end != nil && end.ExitCode == 0 {
			began = latest(began, end.FinishedAt.Time)
		} else {
			troubles = append(troubles, containerTroubles("init container", container, began)...)
		}
	}
	for i := range status.ContainerStatuses {
		troubles = append(troubles, containerTroubles("container", &status.ContainerStatuses[i], initialized)...)
	}
	return troubles
}

func podFailure(status *corev1.PodStatus) string {
	if status.Reason == "" && status.Message == "" {
		for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
			if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
				return fmt.Sprintf("it has failed: container %s ended with %s", container.Name, describeEnd(end))
			}
		}
	}
	return withCause("it has failed", status.Reason, status.Message)
}

// containerTroubles takes the time from which the container could have started.
func containerTroubles(role string, container *corev1.ContainerStatus, since time.Time) []Trouble {
	troubles := slices.Concat(startTroubles(container, since), crashTroubles(container))
	for i := range troubles {
		troubles[i].container, troubles[i].Message = container.Name, role+" "+container.Name+" "+troubles[i].Message
	}
	return troubles
}

func startTroubles(container *corev1.ContainerStatus, since time.Time) []Trouble {
	waiting := container.State.Waiting
	if waiting == nil {
		return nil
	}
	if last := container.LastTerminationState.Terminated; last != nil {
		since = latest(since, last.FinishedAt.Time)
	}
	trouble := Trouble{Message: withCause("cannot start", waiting.Reason, waiting.Message), Fails: true}
	says := func(words string) bool { return strings.Contains(strings.ToLower(waiting.Message), words) }
	switch pulls := slices.Contains(pullReasons, waiting.Reason); {
	case slices.Contains(hopelessReasons, waiting.Reason), pulls && slices.ContainsFunc(absentImage, says):
	case pulls:
		trouble.From = since.Add(pullGrace)
	case strings.HasSuffix(waiting.Reason, "Error"):
		trouble.From = since.Add(startGrace)
	default:
		return nil
	}
	return []Trouble{trouble}
}

// crashTroubles gives the same health in each state of a crash loop: backing off, running and just ended.
func crashTroubles(container *corev1.ContainerStatus) []Trouble {
	state := container.State
	backsOff := state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff"
	end, ends := cmp.Or(state.Terminated, container.LastTerminationState.Terminated), container.RestartCount
	switch {
	case end == nil && backsOff:
		return []Trouble{{Message: withCause("is in CrashLoopBackOff", state.Waiting.Message), Fails: true, ended: true, crashes: true}}
	case end == nil, state.Terminated != nil && end.ExitCode == 0 && ends == 0:
		return nil
	case state.Running == nil:
		ends++
	}
	var lastRun time.Duration
	// A container that never started has the start of the epoch as its time.
	if end.StartedAt.Unix() > 0 {
		lastRun = end.FinishedAt.Sub(end.StartedAt.Time)
	}
	if lastRun >= longRun && !backsOff {
		ends = 1
	}
	trouble := Trouble{Message: "ended with " + describeEnd(end), Fails: ends >= loopEnds, ended: true, crashes: ends >= suspectEnds}
	if backsOff || trouble.Fails {
		trouble.Message = "is in CrashLoopBackOff: it " + trouble.Message
	}
	if container.RestartCount > 0 {
		trouble.Message += fmt.Sprintf(" (restarts: %d)", container.RestartCount)
	}
	switch {
	case state.Running != nil && !trouble.crashes:
		return nil
	case state.Running != nil:
		trouble.Until = state.Running.StartedAt.Add(min(max(steadyAfter, 2*lastRun), longRun))
	case !trouble.Fails && (backsOff || end.ExitCode != 0 && state.Terminated != nil):
		trouble.Fails, trouble.From = true, end.FinishedAt.Add(startGrace)
	}
	return []Trouble{trouble}
}

// describeEnd leaves out a message that the program wrote, since no mask knows every secret that it may have read.
func describeEnd(end *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exit code %d", end.ExitCode)
	switch end.Reason {
	case "Error", "Completed":
		return text
	case "StartError", "ContainerCannotRun":
		return withCause(text, end.Reason, end.Message)
	}
	return withCause(text, end.Reason)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
