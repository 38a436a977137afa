package localcluster

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/install"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// InstallCRDs makes the cluster fit to be a hub, and returns once Hubward's kinds are served.
func (c *Cluster) InstallCRDs(ctx context.Context) error {
	files, err := fs.ReadDir(install.CRDs, "crds")
	if err != nil {
		return err
	}
	client := c.Client.Discovery().RESTClient()
	group := v1alpha1.GroupVersion.Group
	for _, file := range files {
		definition, err := install.CRDs.ReadFile("crds/" + file.Name())
		if err != nil {
			return err
		}
		// controller-gen names each file GROUP_PLURAL.yaml.
		plural := strings.TrimSuffix(strings.TrimPrefix(file.Name(), group+"_"), ".yaml")
		err = client.Patch(types.ApplyPatchType).AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", plural+"."+group).
			Param("fieldManager", "localcluster").Body(definition).Do(ctx).Error()
		if err != nil {
			return fmt.Errorf("applying %s: %w", file.Name(), err)
		}
		err = c.APIServer.Await(ctx, func(ctx context.Context) error {
			return client.Get().AbsPath("/apis", v1alpha1.GroupVersion.String(), plural).Do(ctx).Error()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// EnsureNamespace creates a namespace unless it is there.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	_, err := c.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
