package simnode

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/simnode/shell"
)

// container is what the node remembers of one container.
type container struct {
	pod     string
	spec    corev1.Container
	started metav1.Time
	machine *shell.Machine
	log     *containerLog

	// life ends when the container exits or its pod goes.
	life context.Context
	stop context.CancelFunc
	// exit is set once the container's command has ended.
	exit atomic.Pointer[int32]
	// restarts is whether the pod's policy restarts a container that succeeded.
	restarts bool
}

func startContainer(ctx context.Context, pod *corev1.Pod, spec corev1.Container, task bool) *container {
	env := map[string]string{}
	for _, variable := range spec.Env {
		env[variable.Name] = variable.Value
	}
	c := &container{
		pod: pod.Namespace + "/" + pod.Name, spec: spec, log: newContainerLog(),
		started:  metav1.Now().Rfc3339Copy(),
		restarts: pod.Spec.RestartPolicy == corev1.RestartPolicyAlways,
	}
	c.life, c.stop = context.WithCancel(ctx)
	c.machine = shell.New(pod.Name, env, c.log)
	fmt.Fprintf(c.log, "Simulated container %s of pod %s started from image %s\n", spec.Name, c.pod, spec.Image)

	behavior := chosenBehavior(pod, spec)
	if behavior == Crash {
		fmt.Fprintln(c.log, "Exiting with status 1, as the image's tag or the pod's annotation asks")
	}
	if status := c.runCommand(); task && behavior == "" {
		c.finish(status)
	}
	return c
}

// runCommand logs what the container's command prints, skipping its sleeps. A command that cannot be imitated
// is taken to print nothing and succeed.
func (c *container) runCommand() int {
	output := newContainerLog()
	status, imitated := c.machine.FastForward(c.life, commandOf(c.spec), output)
	if !imitated {
		return 0
	}
	lines, _, _ := output.from(0)
	for _, line := range lines {
		fmt.Fprintln(c.log, line.text)
	}
	return status
}

func (c *container) finish(status int) {
	c.exit.CompareAndSwap(nil, new(int32(status))) //nolint:gosec // An exit status is one byte.
	c.stop()
}
