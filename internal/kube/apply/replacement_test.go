package apply_test

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// of returns the request for an object with the test's own name. A kind that begins with a slash has no namespace.
func (c *cluster) of(apiVersion, kind, body string) apply.Request {
	c.t.Helper()
	kind, global := strings.CutPrefix(kind, "/")
	request := c.request("{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + c.namespace + "}, " + body + "}")
	if global {
		request.Namespace = ""
	}
	return request
}

// define has the cluster serve Toy in the test's own API group, which it returns with its version.
func (c *cluster) define(properties string) string {
	c.t.Helper()
	group := c.namespace + ".test"
	request := c.request(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: toies.` + group + `}, spec: {group: ` + group +
		`, scope: Namespaced, names: {kind: Toy, plural: toies}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {` + properties + `}}}}]}}`)
	request.Namespace = ""
	c.apply(request)
	wait.For(c.t, "the kind to be served", func() error {
		_, err := c.admin.Resource(c.of(group+"/v1", "Toy", "").Resource).List(c.t.Context(), metav1.ListOptions{})
		return err
	})
	return group + "/v1"
}

func (c *cluster) callsForReplacement(request apply.Request) (bool, error) {
	c.t.Helper()
	refusal := c.refusal(request)
	err := c.CheckReplacement(c.t.Context(), request)
	return apply.MayBeImmutable(refusal) && err == nil, errors.Join(refusal, err)
}

func TestOnlyAnImmutableFieldCallsForAReplacement(t *testing.T) {
	const (
		pod      = "{restartPolicy: Always, containers: [{name: web, image: a}]}"
		workload = "selector: {matchLabels: {app: one}}, template: {metadata: {labels: {app: one}}, spec: " + pod + "}"
		rbac     = "rbac.authorization.k8s.io/v1"
		storage  = "storage.k8s.io/v1"
	)
	toys := newCluster(t).define(`spec: {type: object, properties: {size: {type: integer, maximum: 5},
  colour: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: pick another toy}]}}}`)
	for _, c := range []struct {
		apiVersion, kind, body, from, to string
		replaced                         bool
	}{
		{"apps/v1", "Deployment", "spec: {" + workload + "}", "one", "two", true},
		{"apps/v1", "DaemonSet", "spec: {" + workload + "}", "one", "two", true},
		{"apps/v1", "ReplicaSet", "spec: {" + workload + "}", "one", "two", true},
		{"apps/v1", "StatefulSet", "spec: {serviceName: old, " + workload + "}", "old", "new", true},
		{"apps/v1", "ControllerRevision", "revision: 1, data: {a: one}", "one", "two", true},
		{"batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: web, image: one}]}}}", "one", "two", true},
		{"v1", "Pod", "spec: " + pod, "Always", "Never", true},
		{"v1", "Service", "spec: {clusterIP: 10.96.0.77, ports: [{port: 80}]}", "10.96.0.77", "None", true},
		{"v1", "Service", "spec: {type: LoadBalancer, loadBalancerClass: a.test/one, ports: [{port: 80, nodePort: 30011}]}", "one", "two", true},
		{"v1", "Secret", "type: a.test/one", "one", "two", true},
		{"v1", "Secret", "immutable: true, data: {a: eA==}", "eA", "eQ", true},
		{"v1", "ConfigMap", "immutable: true, data: {a: one}", "one", "two", true},
		{"v1", "ResourceQuota", "spec: {hard: {pods: 1}, scopes: [BestEffort]}", "Best", "NotBest", true},
		{"v1", "PersistentVolumeClaim", "spec: {storageClassName: one, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", "one", "two", true},
		{"v1", "/PersistentVolume", "spec: {hostPath: {path: /one}, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}", "one", "two", true},
		{rbac, "RoleBinding", "roleRef: {kind: Role, name: one}", "one", "two", true},
		{rbac, "RoleBinding", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: one}", "kind: Role", "kind: ClusterRole", true},
		{rbac, "/ClusterRoleBinding", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: one}", "one", "two", true},
		{"scheduling.k8s.io/v1", "/PriorityClass", "value: 1, globalDefault: true", "1", "2", true},
		{"scheduling.k8s.io/v1", "/PriorityClass", "value: 1, preemptionPolicy: Never", "Never", "PreemptLowerPriority", true},
		{storage, "/StorageClass", "provisioner: a.test/b, parameters: {a: old}", "old", "new", true},
		{storage, "/StorageClass", "provisioner: a.test/b, reclaimPolicy: Delete", "Delete", "Retain", true},
		{storage, "/StorageClass", "provisioner: a.test/b, volumeBindingMode: Immediate", "Immediate", "WaitForFirstConsumer", true},
		{storage, "/CSIDriver", "spec: {attachRequired: true}", "true", "false", true},
		{storage, "CSIStorageCapacity", "storageClassName: one", "one", "two", true},
		{storage, "/VolumeAttributesClass", "driverName: a.test, parameters: {a: one}", "one", "two", true},
		{"node.k8s.io/v1", "/RuntimeClass", "handler: one", "one", "two", true},
		{"networking.k8s.io/v1", "/IngressClass", "spec: {controller: a.test/one}", "one", "two", true},
		{"networking.k8s.io/v1", "/ServiceCIDR", "spec: {cidrs: [10.201.0.0/24]}", "201", "202", true},
		{"discovery.k8s.io/v1", "EndpointSlice", "addressType: IPv4", "4", "6", true},
		{"resource.k8s.io/v1", "ResourceClaimTemplate", "spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: one}}]}}}", "one", "two", true},
		{toys, "Toy", "spec: {colour: red}", "red", "blue", true},

		{toys, "Toy", "spec: {size: 1}", "1", "9", false},
		{toys, "Toy", "spec: {colour: red, size: 1}", "red, size: 1", "blue, size: 9", false},
		{"apps/v1", "Deployment", "spec: {replicas: 1, " + workload + "}", "replicas: 1", "replicas: -1", false},
		{"apps/v1", "Deployment", "spec: {replicas: 1, " + workload + "}", "replicas", "replicsa", false},
		{"apps/v1", "Deployment", "spec: {" + workload + "}", "matchLabels: {app: one}", "matchLabels: {app: two}", false},
		{"scheduling.k8s.io/v1", "/PriorityClass", "value: 1", "1", "2000000000", false},
		// The port is held by the Service above.
		{"v1", "Service", "spec: {type: NodePort, ports: [{port: 80, nodePort: 30012}]}", "30012", "30011", false},
	} {
		cluster := newCluster(t)
		request := cluster.of(c.apiVersion, c.kind, c.body)
		changed := cluster.of(c.apiVersion, c.kind, strings.ReplaceAll(c.body, c.from, c.to))
		changed.UID = cluster.apply(request).Live.GetUID()
		if replaced, err := cluster.callsForReplacement(changed); replaced != c.replaced {
			t.Errorf("%s with %s: replaced is %t: %v", c.kind, c.to, replaced, err)
		}
		if c.kind == "/PriorityClass" {
			_, err := cluster.Delete(t.Context(), changed.Target, changed.UID)
			must(t, err)
		}
	}
}

func TestWhatAnUpdateCanReachIsNotReplaced(t *testing.T) {
	c := newCluster(t)
	c.createAs("an-operator", deployment("", "image: a, livenessProbe: {tcpSocket: {port: 80}}"))
	request := c.request(deployment("", "image: a, livenessProbe: {httpGet: {port: 80}}"))
	if err := c.CheckReplacement(t.Context(), request); !errors.Is(err, apply.ErrNoReplacement) {
		t.Errorf("the check gives %v", err)
	}
}

func TestALeavingObjectThatHoldsAPortIsFound(t *testing.T) {
	c := newCluster(t)
	service := func(name, ports string) apply.Request {
		request := c.request("{apiVersion: v1, kind: Service, metadata: {name: " + name + ", labels: {hubward.io/agent: a}}, spec: {type: NodePort, ports: [" + ports + "]}}")
		request.Leaving = []types.NamespacedName{{Namespace: c.namespace, Name: "old"}}
		return request
	}
	c.apply(service("old", "{port: 80, nodePort: 30021}"))
	c.apply(service("stays", "{port: 80, nodePort: 30022}"))
	for ports, want := range map[string]string{
		"{port: 80, nodePort: 30021}": "old holds node port 30021",
		"{port: 80, nodePort: 30022}": apply.ErrNoReplacement.Error(),
		"{port: -1, nodePort: 30021}": "Invalid value: -1",
		"{name: a, port: 80, nodePort: 30021}, {name: b, port: 81, nodePort: 30022}": "already allocated",
	} {
		if err := c.CheckReplacement(t.Context(), service("new", ports)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", ports, err, want)
		}
	}
}
