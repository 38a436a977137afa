package e2e

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// client returns the administrator's client of a workload cluster.
func (f *fleet) client(cluster string) kubernetes.Interface {
	f.t.Helper()
	return f.agent(cluster).Cluster.Client
}

// orAll returns the clusters named, or the whole fleet.
func (f *fleet) orAll(clusters []string) []string {
	if len(clusters) == 0 {
		return f.clusters
	}
	return clusters
}

// waitStatus waits until a cluster's status on the hub is as wanted, and returns it.
func (f *fleet) waitStatus(cluster, what string, wanted func(v1alpha1.ClusterStatus) bool) (status v1alpha1.ClusterStatus) {
	f.t.Helper()
	wait.For(f.t, cluster+" to "+what, func() (err error) {
		if status, err = f.Status(f.t.Context(), cluster); err == nil && !wanted(status) {
			return fmt.Errorf("its status is %+v", status)
		}
		return err
	})
	return status
}

// waitConnected waits for the agents of the clusters named, or of all.
func (f *fleet) waitConnected(clusters ...string) {
	f.t.Helper()
	for _, cluster := range f.orAll(clusters) {
		f.waitConnection(cluster, v1alpha1.ConnectionConnected)
	}
}

func (f *fleet) waitConnection(cluster string, wanted v1alpha1.Connection) {
	f.t.Helper()
	f.waitStatus(cluster, "be "+string(wanted), func(status v1alpha1.ClusterStatus) bool { return status.Connection == wanted })
}

// waitApplied waits until the clusters named, or all, report every app of the repo's latest commit as applied.
func (f *fleet) waitApplied(clusters ...string) {
	f.t.Helper()
	commit := f.repo.Head()
	for _, cluster := range f.orAll(clusters) {
		wait.For(f.t, "the latest commit to be applied", func() error { return f.CheckApplied(f.t.Context(), cluster, commit) })
	}
}

// waitTrouble waits until a cluster's status has all the phrases in its messages.
func (f *fleet) waitTrouble(cluster string, phrases ...string) v1alpha1.ClusterStatus {
	f.t.Helper()
	return f.waitStatus(cluster, fmt.Sprintf("report %q", phrases), func(status v1alpha1.ClusterStatus) bool {
		return contains(fmt.Sprint(status.Message, status.Failures), phrases...) == nil
	})
}

// waitLog waits until a principal or an agent has logged all the phrases.
func (f *fleet) waitLog(server localfleet.Server, phrases ...string) {
	f.t.Helper()
	wait.For(f.t, "the log of "+server.Name, func() error { return contains(server.Log(), phrases...) })
}

// configMap reads a ConfigMap of the test's namespace, which must be there.
func (f *fleet) configMap(cluster, name string) *corev1.ConfigMap {
	f.t.Helper()
	object, err := f.client(cluster).CoreV1().ConfigMaps(f.ns).Get(f.ctx(), name, metav1.GetOptions{})
	must(f.t, err)
	return object
}

// waitValue waits until a ConfigMap of the test's namespace has a value under the key "value", and returns it.
func (f *fleet) waitValue(cluster, name, wanted string) (object *corev1.ConfigMap) {
	f.t.Helper()
	wait.For(f.t, fmt.Sprintf("ConfigMap %s on %s to hold %q", name, cluster, wanted), func() (err error) {
		object, err = f.client(cluster).CoreV1().ConfigMaps(f.ns).Get(f.t.Context(), name, metav1.GetOptions{})
		if err == nil && object.Data["value"] != wanted {
			return fmt.Errorf("it holds %q", object.Data["value"])
		}
		return err
	})
	return object
}

// waitGone waits until a ConfigMap of the test's namespace is deleted.
func (f *fleet) waitGone(cluster, name string) {
	f.t.Helper()
	wait.For(f.t, fmt.Sprintf("ConfigMap %s on %s to go", name, cluster), func() error {
		_, err := f.client(cluster).CoreV1().ConfigMaps(f.ns).Get(f.t.Context(), name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(errors.New("it is still there"), err)
	})
}

// requireUntouched fails if a ConfigMap has been written, or deleted and made again, since it was read.
func (f *fleet) requireUntouched(cluster string, before *corev1.ConfigMap) {
	f.t.Helper()
	if now := f.configMap(cluster, before.Name); now.UID != before.UID || now.ResourceVersion != before.ResourceVersion {
		f.t.Fatalf("ConfigMap %s on %s was written: it was\n%v\nand is\n%v", before.Name, cluster, before, now)
	}
}

func contains(text string, phrases ...string) error {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return fmt.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
	return nil
}
