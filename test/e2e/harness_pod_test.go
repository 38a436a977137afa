package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// pod does a kubelet's work for one pod of a Deployment, as far as that is possible with no container runtime:
// volumes become directories, and ports become addresses on loopback.
type pod struct {
	t         testing.TB
	cluster   *localcluster.Cluster
	namespace string
	spec      corev1.PodSpec
	dir       string
	// addresses stand for the pod's ports, by name.
	addresses map[string]string
}

// newPod reads a Deployment from the cluster, and requires that the restricted Pod Security level admits its pods.
func newPod(t testing.TB, cluster *localcluster.Cluster, namespace, deployment string, addresses map[string]string) *pod {
	t.Helper()
	live, err := cluster.Client.AppsV1().Deployments(namespace).Get(t.Context(), deployment, metav1.GetOptions{})
	must(t, err)
	p := &pod{t: t, cluster: cluster, namespace: namespace, spec: live.Spec.Template.Spec, dir: shortTempDir(t), addresses: addresses}

	restricted := []byte(`{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	_, err = cluster.Client.CoreV1().Namespaces().Patch(t.Context(), namespace, types.MergePatchType, restricted, metav1.PatchOptions{})
	must(t, err)
	trial := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: deployment}, Spec: p.spec}
	_, err = cluster.Client.CoreV1().Pods(namespace).Create(t.Context(), trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(t, err)

	for _, volume := range p.spec.Volumes {
		p.fill(volume)
	}
	return p
}

// shortTempDir leaves room in its path for a Unix socket's name.
func shortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "pod")
	must(t, err)
	return dir
}

func (p *pod) fill(volume corev1.Volume) {
	dir := filepath.Join(p.dir, volume.Name)
	must(p.t, os.Mkdir(dir, 0o700))
	core := p.cluster.Client.CoreV1()
	if volume.Secret != nil {
		secret, err := core.Secrets(p.namespace).Get(p.t.Context(), volume.Secret.SecretName, metav1.GetOptions{})
		must(p.t, err)
		for name, content := range secret.Data {
			must(p.t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
	if volume.ConfigMap != nil {
		configMap, err := core.ConfigMaps(p.namespace).Get(p.t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
		must(p.t, err)
		for name, content := range configMap.Data {
			must(p.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
	}
}

// configure makes a process run one of the pod's containers.
func (p *pod) configure(process *child.Process, container corev1.Container) {
	p.t.Helper()
	image, err := unpackImage()
	must(p.t, err)
	if security := container.SecurityContext; security.ReadOnlyRootFilesystem == nil || !*security.ReadOnlyRootFilesystem {
		p.t.Errorf("%s can write to its root filesystem", container.Name)
	}
	program := image.config.Entrypoint[0]
	if len(container.Command) > 0 {
		program = path.Join(strings.TrimPrefix(image.config.Env[0], "PATH="), container.Command[0])
	}
	process.Path = filepath.Join(image.root, program)

	variables := p.variables(container)
	process.Env, process.Args = nil, nil
	var references []string
	for name, value := range variables {
		process.Env = append(process.Env, name+"="+value)
		references = append(references, "$("+name+")", value)
	}
	for _, arg := range container.Args {
		process.Args = append(process.Args, strings.NewReplacer(references...).Replace(p.localize(arg, container)))
	}
	if p.hasToken(container) {
		process.Env = append(process.Env, "KUBECONFIG="+p.writeKubeconfig())
	}
}

func (p *pod) variables(container corev1.Container) map[string]string {
	fields := map[string]string{"metadata.namespace": p.namespace, "status.podIP": loopback.Host}
	variables := map[string]string{}
	for _, source := range container.EnvFrom {
		configMap, err := p.cluster.Client.CoreV1().ConfigMaps(p.namespace).Get(p.t.Context(), source.ConfigMapRef.Name, metav1.GetOptions{})
		if source.ConfigMapRef.Optional == nil {
			must(p.t, err)
		}
		maps.Copy(variables, configMap.Data)
	}
	for _, variable := range container.Env {
		variables[variable.Name] = variable.Value
		if variable.ValueFrom != nil {
			variables[variable.Name] = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
	}
	return variables
}

// localize rewrites the mount paths and ports in an argument. Any other stays, and so fails the test if it is used.
func (p *pod) localize(arg string, container corev1.Container) string {
	var pairs []string
	for _, mount := range container.VolumeMounts {
		// The test's own repo is under /tmp too.
		if mount.MountPath != "/tmp" {
			pairs = append(pairs, "="+mount.MountPath, "="+filepath.Join(p.dir, mount.Name))
		}
	}
	for _, port := range container.Ports {
		address := p.addresses[port.Name]
		number := fmt.Sprint(":", port.ContainerPort)
		pairs = append(pairs, "="+number, "="+address, "]"+number, "]"+strings.TrimPrefix(address, loopback.Host))
	}
	return strings.NewReplacer(pairs...).Replace(arg)
}

func (p *pod) hasToken(container corev1.Container) bool {
	automount := p.spec.AutomountServiceAccountToken
	return automount == nil || *automount || slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool {
		return mount.MountPath == "/var/run/secrets/kubernetes.io/serviceaccount"
	})
}

func (p *pod) writeKubeconfig() string {
	token, err := p.cluster.Client.CoreV1().ServiceAccounts(p.namespace).
		CreateToken(p.t.Context(), p.spec.ServiceAccountName, new(authenticationv1.TokenRequest), metav1.CreateOptions{})
	must(p.t, err)
	config := rest.AnonymousClientConfig(p.cluster.Config())
	config.BearerToken = token.Status.Token
	path := filepath.Join(p.dir, "kubeconfig")
	must(p.t, localcluster.WriteKubeconfig(path, localcluster.Context{Name: "in-cluster", Config: config}))
	return path
}

// waitProbes waits until each probe of the first container passes.
func (p *pod) waitProbes(process *child.Process) {
	p.t.Helper()
	container := p.spec.Containers[0]
	ctx, cancel := context.WithTimeout(p.t.Context(), wait.Patience)
	defer cancel()
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		url := "http://" + p.addresses[probe.HTTPGet.Port.StrVal] + probe.HTTPGet.Path
		must(p.t, process.Await(ctx, func(ctx context.Context) error { return loopback.Probe(ctx, url) }))
	}
}
