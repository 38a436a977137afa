package localfleet

import (
	"context"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// The operator is a person who may do everything, on the hub's Hubward objects and on each workload cluster.
const (
	OperatorUser  = "operator"
	OperatorGroup = "fleet-operators"
)

var applyOptions = metav1.ApplyOptions{FieldManager: "localfleet"}

// WriteKubeconfig writes what `hubward kubeconfig` prints for these flags.
func (f *Fleet) WriteKubeconfig(ctx context.Context, path string, flags ...string) error {
	kubeconfig, err := f.admin(ctx, append([]string{"kubeconfig"}, flags...)...)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(kubeconfig+"\n"), 0o600)
}

// WriteOperatorKubeconfig writes the operator's kubeconfig, with a context for each cluster that the hub knows.
func (f *Fleet) WriteOperatorKubeconfig(ctx context.Context, path string, flags ...string) error {
	roles := f.Hub.Client.RbacV1()
	role := rbac.Role(OperatorGroup, f.Namespace).WithRules(
		rbac.PolicyRule().WithAPIGroups(v1alpha1.GroupVersion.Group).WithResources("*").WithVerbs("*"))
	if _, err := roles.Roles(f.Namespace).Apply(ctx, role, applyOptions); err != nil {
		return err
	}
	binding := rbac.RoleBinding(OperatorGroup, f.Namespace).WithSubjects(operators()).
		WithRoleRef(rbac.RoleRef().WithKind("Role").WithName(OperatorGroup))
	if _, err := roles.RoleBindings(f.Namespace).Apply(ctx, binding, applyOptions); err != nil {
		return err
	}
	return f.WriteKubeconfig(ctx, path, append([]string{"--user", OperatorUser, "--group", OperatorGroup}, flags...)...)
}

// AdmitOperator makes the operator an administrator of a workload cluster.
func AdmitOperator(ctx context.Context, cluster *localcluster.Cluster) error {
	binding := rbac.ClusterRoleBinding(OperatorGroup).WithSubjects(operators()).
		WithRoleRef(rbac.RoleRef().WithKind("ClusterRole").WithName("cluster-admin"))
	_, err := cluster.Client.RbacV1().ClusterRoleBindings().Apply(ctx, binding, applyOptions)
	return err
}

func operators() *rbac.SubjectApplyConfiguration {
	return rbac.Subject().WithKind("Group").WithName(OperatorGroup)
}
