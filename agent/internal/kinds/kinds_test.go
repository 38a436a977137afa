package kinds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// define installs a cluster-scoped kind in a group of its own.
func define(t *testing.T) (kind schema.GroupVersionKind, uninstall func()) {
	group := testcluster.UniqueName(t) + ".test"
	definition := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kites.%[1]s},
  spec: {group: %[1]s, scope: Cluster, names: {kind: Kite, plural: kites},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, group), &definition.Object))
	client := dynamic.NewForConfigOrDie(testcluster.Config(t)).Resource(apiDefinitions[0])
	_, err := client.Create(t.Context(), definition, metav1.CreateOptions{})
	must(t, err)
	return schema.GroupVersionKind{Group: group, Version: "v1", Kind: "Kite"}, func() {
		must(t, client.Delete(t.Context(), definition.GetName(), metav1.DeleteOptions{}))
	}
}

func TestKindsThatComeAndGoAreNoticedWithoutThePoll(t *testing.T) {
	var changes atomic.Int64
	config := testcluster.Config(t)
	catalog := NewCatalog(discovery.NewDiscoveryClientForConfigOrDie(config), nil, func() { changes.Add(1) })
	// Follow ends before its first poll.
	ctx, cancel := context.WithTimeout(t.Context(), pollInterval*9/10)
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	log, _ := test.NewNullLogger()
	following.Go(func() { catalog.Follow(ctx, metadata.NewForConfigOrDie(config), log) })

	waitServed := func(kind schema.GroupVersionKind, want bool, told int64) {
		t.Helper()
		wait.For(t, kind.Kind, func() error {
			if _, served := catalog.View().Exact(kind); served != want || changes.Load() < told {
				return fmt.Errorf("served is %t after %d changes", served, changes.Load())
			}
			return nil
		})
	}
	waitServed(schema.GroupVersionKind{Version: "v1", Kind: "Pod"}, true, 1)
	kind, uninstall := define(t)
	waitServed(kind, true, 2)
	uninstall()
	waitServed(kind, false, 3)
}

func TestAnUnknownKindIsLearntWithItsScope(t *testing.T) {
	catalog := NewCatalog(discovery.NewDiscoveryClientForConfigOrDie(testcluster.Config(t)), nil, func() {})
	must(t, catalog.Refresh(t.Context()))
	kind, _ := define(t)
	wait.For(t, "the kind", func() error {
		view, err := catalog.Learn(t.Context(), kind)
		if namespaced, known := view.Scope(kind.GroupKind()); namespaced || !known {
			return errors.Join(err, fmt.Errorf("known is %t, and namespaced %t", known, namespaced))
		}
		return err
	})
	if resource, _ := catalog.View().Nearest(kind.GroupKind().WithVersion("v0")); resource.Version != "v1" || resource.Resource != "kites" {
		t.Errorf("the nearest to an old version is %v", resource)
	}
}

func TestAGroupThatFailsKeepsItsKinds(t *testing.T) {
	api := schema.GroupVersion{Group: "a.test", Version: "v1"}
	lists := []*metav1.APIResourceList{{GroupVersion: api.String(), APIResources: []metav1.APIResource{{Name: "kites", Kind: "Kite"}}}}
	before := newView("v1.30.0", nil, lists, nil, &View{})
	during := newView("v1.30.0", nil, nil, map[schema.GroupVersion]error{api: errors.New("unavailable")}, before)
	if _, known := during.Exact(api.WithKind("Kite")); !known || !during.Failing(api.Group) || during.Capabilities != before.Capabilities {
		t.Errorf("during an outage the view is %+v", during)
	}
	if after := newView("v1.30.0", nil, nil, nil, during); slices.Contains(after.APIVersions, api.String()) || after.Capabilities == before.Capabilities {
		t.Errorf("after an uninstall the view is %+v", after)
	}
}
