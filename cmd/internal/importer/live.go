package importer

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/importer/compare"
	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/source/plugin"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// running is what was read of an Argo CD.
type running struct {
	clusters  []corev1.Secret
	documents []argo.Live
	// repositories are how it reaches git and Helm.
	repositories plugin.Registry
	// settings are those of argocd-cm.
	settings map[string]string
	forges   *forgeAccess
}

func readRunning(ctx context.Context, config *rest.Config, namespace string) (*running, error) {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	found, err := readSettings(ctx, core, namespace)
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	var elsewhere []argo.Live
	for _, resource := range argo.Resources {
		all, err := listDocuments(ctx, client.Resource(resource))
		if apierrors.IsForbidden(err) {
			all, err = listDocuments(ctx, client.Resource(resource).Namespace(namespace))
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("listing Argo CD's %s: %w", resource.Resource, err)
		}
		for _, one := range all {
			if one.GetNamespace() == namespace || one.Status().ControllerNamespace == namespace {
				found.documents = append(found.documents, one)
			} else {
				elsewhere = append(elsewhere, one)
			}
		}
	}
	found.documents = append(found.documents, ownersAmong(elsewhere, found.documents)...)
	found.forges = readForgeAccess(ctx, core, namespace, found.documents)
	maps.Copy(found.repositories.Secrets, found.forges.secrets)
	maps.Copy(found.repositories.ConfigMaps, found.forges.configMaps)
	return found, nil
}

func readSettings(ctx context.Context, core corev1client.CoreV1Interface, namespace string) (*running, error) {
	secrets, err := core.Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: argo.SecretTypeLabel})
	if err != nil {
		return nil, fmt.Errorf("listing Argo CD's Secrets: %w", err)
	}
	found := &running{repositories: plugin.Registry{Secrets: map[string]*corev1.Secret{}, ConfigMaps: map[string]*corev1.ConfigMap{}}}
	for _, secret := range secrets.Items {
		if secret.Labels[argo.SecretTypeLabel] == "cluster" {
			found.clusters = append(found.clusters, secret)
		} else {
			found.repositories.Secrets[secret.Name] = &secret
		}
	}
	if settings, err := core.ConfigMaps(namespace).Get(ctx, argo.SettingsConfigMap, metav1.GetOptions{}); err == nil {
		found.settings = settings.Data
	}
	for _, name := range []string{repoaccess.KnownHostsConfigMap, repoaccess.AuthoritiesConfigMap} {
		// Without them, a repo that needs them is named as one that is not trusted.
		if trusted, err := core.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
			found.repositories.ConfigMaps[name] = trusted
		}
	}
	return found, nil
}

// ownersAmong finds the ApplicationSets of other namespaces, which do not say whose they are, by their Applications.
func ownersAmong(candidates, owned []argo.Live) (owners []argo.Live) {
	wanted := map[string]bool{}
	for _, one := range owned {
		for _, owner := range one.GetOwnerReferences() {
			wanted[string(owner.UID)] = true
		}
	}
	for _, one := range candidates {
		if wanted[string(one.GetUID())] {
			owners = append(owners, one)
		}
	}
	return owners
}

func listDocuments(ctx context.Context, objects dynamic.ResourceInterface) (all []argo.Live, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return objects.List(ctx, options)
	})
	err = pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if object, ok := item.(*unstructured.Unstructured); ok && object.GetDeletionTimestamp() == nil {
			all = append(all, argo.Live{Unstructured: object})
		}
		return nil
	})
	return all, err
}

// reachBy finds a cluster among a person's own contexts. The credentials that Argo CD holds for it are never used.
func reachBy(kubeconfig cli.Kubeconfig) compare.Reach {
	return func(server string) (*rest.Config, error) {
		chosen := kubeconfig
		if server = strings.TrimRight(server, "/"); server != argo.LocalServer {
			name, err := kubeconfig.ContextFor(server)
			if err != nil || name == "" {
				return nil, err
			}
			chosen.Context = name
		}
		config, err := chosen.RESTConfig()
		if err == nil {
			config.QPS, config.Timeout = -1, 30*time.Second
		}
		return config, err
	}
}
