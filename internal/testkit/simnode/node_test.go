package simnode_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/testkit/simnode"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func summary(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase)}
	for _, condition := range pod.Status.Conditions {
		if condition.Reason == corev1.PodReasonUnschedulable {
			words = append(words, condition.Reason)
		}
	}
	for _, container := range pod.Status.InitContainerStatuses {
		if container.State.Waiting != nil {
			words = append(words, "init", container.State.Waiting.Reason)
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		switch state := container.State; {
		case container.Ready:
			words = append(words, "ready")
		case state.Waiting != nil:
			words = append(words, state.Waiting.Reason)
		case state.Terminated != nil:
			words = append(words, fmt.Sprint("exit ", state.Terminated.ExitCode))
		}
	}
	return strings.Join(words, " ")
}

// Exec, attach, cp and port-forward are tested with real kubectl, in test/e2e.
func TestPodsLiveAsTheirImageAndCommandSay(t *testing.T) {
	cluster := testcluster.Config(t)
	pods := corev1client.NewForConfigOrDie(cluster).Pods(testcluster.Namespace(t))
	ctx, stop := context.WithCancel(context.Background())
	var node sync.WaitGroup
	node.Go(func() {
		if err := simnode.Run(ctx, simnode.Config{Cluster: cluster, Log: logrus.New()}); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { stop(); node.Wait() })

	const never = corev1.RestartPolicyNever
	for name, c := range map[string]struct {
		image, init, annotation, script string
		restart                         corev1.RestartPolicy
		want, log                       string
	}{
		"service":      {image: "web:1", want: "Running ready", log: "started from image web:1\n"},
		"unready":      {image: "web:unready", want: "Running"},
		"crashing":     {image: "web:crash", want: "Running CrashLoopBackOff", log: "Exiting with status 1"},
		"missing":      {image: "web:1", annotation: "missing", want: "Pending ImagePullBackOff"},
		"no-room":      {image: "web:unschedulable", want: "Pending Unschedulable"},
		"task":         {image: "tool", restart: never, script: "migrate --all", want: "Succeeded exit 0"},
		"bad-task":     {image: "tool", restart: never, script: "echo broken; exit 3", want: "Failed exit 3", log: "broken\n"},
		"crash-task":   {image: "tool:crash", restart: never, want: "Failed exit 1"},
		"init":         {image: "web:1", init: "setup:1", want: "Running ready"},
		"init-crash":   {image: "web:1", init: "setup:crash", want: "Pending init CrashLoopBackOff PodInitializing"},
		"init-missing": {image: "web:1", init: "setup:missing", want: "Pending init ImagePullBackOff PodInitializing"},
		"init-task":    {image: "tool", init: "setup:crash", restart: never, want: "Failed PodInitializing"},
		"sleeper":      {image: "tool", restart: never, script: "sleep 3600", want: "Running ready"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var inits []corev1.Container
			if c.init != "" {
				inits = []corev1.Container{{Name: "setup", Image: c.init}}
			}
			_, err := pods.Create(ctx, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{simnode.BehaviorAnnotation: c.annotation}},
				Spec: corev1.PodSpec{
					RestartPolicy:  c.restart,
					InitContainers: inits,
					Containers:     []corev1.Container{{Name: "main", Image: c.image, Command: []string{"sh", "-c", c.script}}},
				},
			}, metav1.CreateOptions{})
			if err != nil {
				t.Fatal(err)
			}
			wait.For(t, "the pod to be "+c.want, func() error {
				pod, err := pods.Get(ctx, name, metav1.GetOptions{})
				if err == nil && summary(pod) != c.want {
					err = fmt.Errorf("it is %s", summary(pod))
				}
				return err
			})
			if log, err := pods.GetLogs(name, &corev1.PodLogOptions{Container: "main", TailLines: new(int64(1))}).DoRaw(ctx); err != nil || !strings.Contains(string(log), c.log) {
				t.Errorf("the log ends in %q (%v), want %q", log, err, c.log)
			}

			if err := pods.Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
				t.Fatal(err)
			}
			wait.For(t, "the pod to go", func() error {
				if _, err := pods.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
					return fmt.Errorf("it is still there (%w)", err)
				}
				return nil
			})
		})
	}
}
