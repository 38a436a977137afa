package main

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/localcluster"
)

func TestTheHubHasTheRolesThatTheManualBinds(t *testing.T) {
	ctx := t.Context()
	etcd, err := localcluster.StartEtcd(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer etcd.Close()
	hub, err := etcd.StartCluster(ctx, "hub")
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	if err := addRoles(ctx, hub, metav1.NamespaceDefault); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"hubward-viewer", "hubward-operator", "hubward-planner"} {
		if role, err := hub.Client.RbacV1().Roles(metav1.NamespaceDefault).Get(ctx, name, metav1.GetOptions{}); err != nil || len(role.Rules) == 0 {
			t.Errorf("%s is %v, %v", name, role, err)
		}
	}
}
