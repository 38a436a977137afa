package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/install"
	"github.com/hubward/hubward/internal/testkit/localcluster"
)

// addRoles gives the hub the chart's roles for people, which the manual binds.
func addRoles(ctx context.Context, hub *localcluster.Cluster, namespace string) error {
	for document := range strings.SplitSeq(install.PrincipalResources, "\n---\n") {
		var object metav1.PartialObjectMetadata
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			return err
		}
		if object.Kind != "Role" || !slices.Contains([]string{"hubward-viewer", "hubward-operator", "hubward-planner"}, object.Name) {
			continue
		}
		var role rbac.RoleApplyConfiguration
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			return err
		}
		if _, err := hub.Client.RbacV1().Roles(namespace).Apply(ctx, role.WithNamespace(namespace), metav1.ApplyOptions{FieldManager: "demo"}); err != nil {
			return fmt.Errorf("making the role %s: %w", object.Name, err)
		}
	}
	return nil
}
