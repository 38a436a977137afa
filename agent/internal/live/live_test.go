package live_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var configMaps = kinds.Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Kind: "ConfigMap", Namespaced: true}

// fixture is a cache whose agent is named after the test's namespace.
type fixture struct {
	*live.Cache
	t         *testing.T
	namespace string
	admin     dynamic.Interface
	changed   sync.Map
	syncs     atomic.Int64
}

func newFixture(t *testing.T, config *rest.Config) *fixture {
	f := &fixture{t: t, namespace: testcluster.Namespace(t), admin: dynamic.NewForConfigOrDie(testcluster.Config(t))}
	log, _ := test.NewNullLogger()
	f.Cache = live.NewCache(live.Config{
		Client: dynamic.NewForConfigOrDie(config), Agent: f.namespace, Log: log, Outage: 50 * time.Millisecond,
		OnChange: func(key manifest.Key) { f.changed.Store(key, true) }, OnSync: func() { f.syncs.Add(1) },
	})
	t.Cleanup(f.Wait)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) apply(resource schema.GroupVersionResource, namespace, text string) *unstructured.Unstructured {
	f.t.Helper()
	object := &unstructured.Unstructured{}
	f.must(yaml.Unmarshal([]byte(text), &object.Object))
	applied, err := f.admin.Resource(resource).Namespace(namespace).Apply(f.t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: apply.FieldManager})
	f.must(err)
	return applied
}

func (f *fixture) put(name, agent, value string) *unstructured.Unstructured {
	f.t.Helper()
	return f.apply(configMaps.GroupVersionResource, f.namespace,
		fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q, labels: {%s: %s}}, data: {a: %q}}", name, apply.LabelAgent, agent, value))
}

func (f *fixture) remove(name string) {
	f.t.Helper()
	f.must(f.admin.Resource(configMaps.GroupVersionResource).Namespace(f.namespace).Delete(f.t.Context(), name, metav1.DeleteOptions{}))
}

func (f *fixture) key(name string) manifest.Key {
	return manifest.Key{Kind: "ConfigMap", Namespace: f.namespace, Name: name}
}

func (f *fixture) has(name string) bool {
	_, exists := f.Get(f.key(name))
	return exists
}

func (f *fixture) waitUntil(what string, holds func() bool) {
	f.t.Helper()
	wait.For(f.t, what, func() error {
		if !holds() {
			return errors.New("not yet")
		}
		return nil
	})
}

func (f *fixture) waitSynced(resource kinds.Resource) {
	f.t.Helper()
	f.waitUntil("a whole list", func() bool {
		synced, err := f.Watch(f.t.Context(), resource, f.namespace)
		return synced && err == nil
	})
}

func (f *fixture) waitError(resource kinds.Resource, namespace string, matches func(error) bool) {
	f.t.Helper()
	f.waitUntil("an error", func() bool {
		_, err := f.Watch(f.t.Context(), resource, namespace)
		return matches(err)
	})
}

func TestEveryPageOfTheAgentsObjectsIsReadAndNoOtherObject(t *testing.T) {
	f := newFixture(t, testcluster.Config(t))
	const count = 260
	for i := range count {
		f.put(strconv.Itoa(i), f.namespace, "x")
	}
	f.put("foreign", "another", "x")
	f.waitSynced(configMaps)
	for i := range count {
		if !f.has(strconv.Itoa(i)) {
			t.Fatalf("%d is missing from a synced cache", i)
		}
	}
	if f.has("foreign") {
		t.Error("another agent's object is kept")
	}
	if f.Retain(nil); f.has("0") {
		t.Error("a kind that is no longer needed is kept")
	}
	f.Wait()
}

func TestChangesAreToldAndAnOlderAnswerUndoesNone(t *testing.T) {
	f := newFixture(t, testcluster.Config(t))
	key, first := f.key("a"), f.put("a", f.namespace, "first")
	f.waitSynced(configMaps)
	told := func() bool {
		_, told := f.changed.LoadAndDelete(key)
		return told
	}

	second := f.put("a", f.namespace, "second")
	f.waitUntil("news of the change", told)
	f.Record(key, first)
	if got, _ := f.Get(key); got.Ownership != apply.OwnershipOf(second, ignore.Rules{}) {
		t.Errorf("after a change the cache has %+v", got)
	}

	f.remove("a")
	f.waitUntil("news of the deletion", told)
	f.Record(key, second)
	if last, _ := f.Last(key); f.has("a") || last.UID != first.GetUID() {
		t.Errorf("after a deletion it exists: %t; and was last %+v", f.has("a"), last)
	}
}

// outage ends the requests under way, and refuses new ones as a stopped API server does.
type outage struct {
	next http.RoundTripper
	up   atomic.Pointer[context.Context]
}

func (o *outage) RoundTrip(request *http.Request) (*http.Response, error) {
	up := *o.up.Load()
	if up.Err() != nil {
		return nil, syscall.ECONNREFUSED
	}
	response, err := o.next.RoundTrip(request)
	if err == nil {
		context.AfterFunc(up, func() { _ = response.Body.Close() })
	}
	return response, err
}

func TestAnOutageIsReportedAndWhatChangedMeanwhileIsFound(t *testing.T) {
	network, config := new(outage), testcluster.Config(t)
	up, cut := context.WithCancel(t.Context())
	network.up.Store(&up)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		network.next = next
		return network
	})
	f := newFixture(t, config)
	f.waitSynced(configMaps)
	f.put("old", f.namespace, "x")
	f.waitUntil("the watch", func() bool { return f.has("old") })

	cut()
	f.waitError(configMaps, f.namespace, func(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) && errors.Is(err, live.ErrOutage) })
	f.remove("old")
	f.put("new", f.namespace, "x")
	if !f.has("old") {
		t.Error("an outage looks like a deletion")
	}
	network.up.Store(new(t.Context()))
	if f.waitSynced(configMaps); f.has("old") || !f.has("new") {
		t.Errorf("the old one exists: %t; the new one: %t", f.has("old"), f.has("new"))
	}
	f.waitUntil("news of both lists, the failure and its lasting", func() bool { return f.syncs.Load() >= 4 })
}

func TestAKindThatIsForbiddenEverywhereIsWatchedByNamespace(t *testing.T) {
	config := testcluster.Config(t)
	config.Impersonate.UserName = testcluster.UniqueName(t)
	f := newFixture(t, config)
	f.put("a", f.namespace, "x")
	f.waitError(configMaps, f.namespace, apierrors.IsForbidden)

	rbac, name := testcluster.Client(t).RbacV1(), metav1.ObjectMeta{Name: "watcher"}
	_, err := rbac.Roles(f.namespace).Create(t.Context(), &rbacv1.Role{
		ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list", "watch"}}},
	}, metav1.CreateOptions{})
	f.must(err)
	_, err = rbac.RoleBindings(f.namespace).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: config.Impersonate.UserName}},
	}, metav1.CreateOptions{})
	f.must(err)
	if f.waitSynced(configMaps); !f.has("a") {
		t.Error("the object is missing")
	}

	f.waitError(configMaps, "default", apierrors.IsForbidden)
	if synced, _ := f.Watch(t.Context(), configMaps, "default"); synced {
		t.Error("a namespace that cannot be read counts as empty")
	}
}

func TestAWatchMovesOnFromAVersionThatIsNoLongerServed(t *testing.T) {
	f := newFixture(t, testcluster.Config(t))
	group := f.namespace + ".test"
	define := func(oldServed bool) {
		const open = "schema: {openAPIV3Schema: {type: object}}"
		f.apply(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}, "", fmt.Sprintf(`{
  apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kites.%[1]s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Kite, plural: kites},
    versions: [{name: v1, served: %[2]t, storage: false, %[3]s}, {name: v2, served: true, storage: true, %[3]s}]}}`, group, oldServed, open))
	}
	kites := func(version string) kinds.Resource {
		return kinds.Resource{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: version, Resource: "kites"}, Kind: "Kite", Namespaced: true}
	}
	define(true)
	f.waitSynced(kites("v1"))
	define(false)
	f.waitError(kites("v1"), f.namespace, apierrors.IsNotFound)
	f.waitSynced(kites("v2"))
	kite := f.apply(kites("v2").GroupVersionResource, f.namespace,
		fmt.Sprintf("{apiVersion: %s/v2, kind: Kite, metadata: {name: a, labels: {%s: %s}}}", group, apply.LabelAgent, f.namespace))
	f.waitUntil("the object", func() bool {
		_, exists := f.Get(manifest.KeyOf(kite))
		return exists
	})
}
