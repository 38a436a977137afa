package health

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// awaited has, by group, kinds that follow the conventions and always get a status.
var awaited = map[string][]string{
	"acid.zalan.do":                 {"postgresql"},
	"addons.cluster.x-k8s.io":       {"ClusterResourceSet"},
	"apps.kruise.io":                {"CloneSet", "DaemonSet", "StatefulSet"},
	"argoproj.io":                   {"ApplicationSet", "EventBus", "EventSource", "Sensor"},
	"ceph.rook.io":                  {"CephCluster", "CephObjectStore"},
	"clickhouse.altinity.com":       {"ClickHouseInstallation"},
	"controlplane.cluster.x-k8s.io": {"AWSManagedControlPlane", "KubeadmControlPlane"},
	"db.atlasgo.io":                 {"AtlasMigration", "AtlasSchema"},
	"elasticsearch.k8s.elastic.co":  {"Elasticsearch"},
	"flagger.app":                   {"Canary"},
	"grafana.integreatly.org":       {"Grafana", "GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder"},
	"jaegertracing.io":              {"Jaeger"},
	"k8s.keycloak.org":              {"Keycloak"},
	"k8s.mariadb.com":               {"MariaDB", "Database", "Grant", "User"},
	"karpenter.k8s.aws":             {"EC2NodeClass"},
	"karpenter.sh":                  {"NodePool"},
	"kyverno.io":                    {"ClusterPolicy", "Policy"},
	"minio.min.io":                  {"Tenant"},
	"networking.gke.io":             {"ManagedCertificate"},
	"objectbucket.io":               {"ObjectBucketClaim"},
	"onepassword.com":               {"OnePasswordItem"},
	"projectcontour.io":             {"ExtensionService", "HTTPProxy"},
	"psmdb.percona.com":             {"PerconaServerMongoDB"},
	"pxc.percona.com":               {"PerconaXtraDBCluster"},
	"rabbitmq.com":                  {"RabbitmqCluster", "Binding", "Exchange", "Permission", "Policy", "Queue", "Shovel", "User", "Vhost"},
	"route.openshift.io":            {"Route"},
	"serving.kserve.io":             {"InferenceService"},
	"snapshot.storage.k8s.io":       {"VolumeSnapshot"},
	"solr.apache.org":               {"SolrCloud"},
	"sparkoperator.k8s.io":          {"SparkApplication"},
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
	return slices.Contains(awaited[kind.Group], kind.Kind)
}
