package health

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// awaited has, by group, kinds that follow the conventions and always get a status.
var awaited = map[string][]string{
	"acid.zalan.do":           {"postgresql"},
	"apps.kruise.io":          {"CloneSet", "DaemonSet", "StatefulSet"},
	"argoproj.io":             {"ApplicationSet", "EventBus", "EventSource", "Sensor"},
	"bitnami.com":             {"SealedSecret"},
	"ceph.rook.io":            {"CephCluster", "CephObjectStore"},
	"flagger.app":             {"Canary"},
	"k8s.keycloak.org":        {"Keycloak"},
	"k8s.mariadb.com":         {"MariaDB", "Database", "Grant", "User"},
	"karpenter.sh":            {"NodePool"},
	"networking.gke.io":       {"ManagedCertificate"},
	"objectbucket.io":         {"ObjectBucketClaim"},
	"onepassword.com":         {"OnePasswordItem"},
	"psmdb.percona.com":       {"PerconaServerMongoDB"},
	"pxc.percona.com":         {"PerconaXtraDBCluster"},
	"serving.kserve.io":       {"InferenceService"},
	"snapshot.storage.k8s.io": {"VolumeSnapshot"},
}

// getsStatus reports whether an object is known to be given a status, so that having none means waiting.
func getsStatus(object *unstructured.Unstructured) bool {
	// Crossplane's composites and claims are of groups that users choose, and have these fields by default.
	spec := mapAt(object.Object, "spec")
	if spec["compositionUpdatePolicy"] != nil || spec["compositeDeletePolicy"] != nil || spec["forProvider"] != nil ||
		mapAt(spec, "crossplane")["compositionUpdatePolicy"] != nil {
		return true
	}
	kind := object.GroupVersionKind()
	// Only the kinds of Azure Service Operator, among those under its domain, are versioned by the date of Azure's API.
	isAzure := strings.HasSuffix(kind.Group, ".azure.com") && (strings.HasPrefix(kind.Version, "v1api") || strings.HasPrefix(kind.Version, "v20"))
	return isAzure || slices.Contains(awaited[kind.Group], kind.Kind)
}
