package health

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// awaited has, by group, kinds that follow the conventions and always get a status.
var awaited = map[string][]string{
	"acid.zalan.do":                     {"postgresql"},
	"addons.cluster.x-k8s.io":           {"ClusterResourceSet"},
	"apps.kruise.io":                    {"CloneSet", "DaemonSet", "StatefulSet"},
	"argoproj.io":                       {"ApplicationSet", "EventBus", "EventSource", "Sensor"},
	"beat.k8s.elastic.co":               {"Beat"},
	"ceph.rook.io":                      {"CephObjectStore"},
	"clickhouse-keeper.altinity.com":    {"ClickHouseKeeperInstallation"},
	"clickhouse.altinity.com":           {"ClickHouseInstallation"},
	"controlplane.cluster.x-k8s.io":     {"AWSManagedControlPlane", "KubeadmControlPlane"},
	"coralogix.com":                     {"Alert", "RecordingRuleGroupSet"},
	"core.humio.com":                    {"HumioAction", "HumioAlert", "HumioIngestToken", "HumioParser", "HumioRepository", "HumioView"},
	"core.spinkube.dev":                 {"SpinApp"},
	"db.atlasgo.io":                     {"AtlasMigration", "AtlasSchema"},
	"elasticsearch.k8s.elastic.co":      {"Elasticsearch"},
	"flagger.app":                       {"Canary"},
	"grafana.integreatly.org":           {"Grafana", "GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder"},
	"jaegertracing.io":                  {"Jaeger"},
	"k8s.keycloak.org":                  {"Keycloak"},
	"k8s.mariadb.com":                   {"MariaDB", "Database", "Grant", "User"},
	"karpenter.k8s.aws":                 {"EC2NodeClass"},
	"karpenter.sh":                      {"NodeClaim", "NodePool"},
	"kyverno.io":                        {"ClusterPolicy", "Policy"},
	"logstash.k8s.elastic.co":           {"Logstash"},
	"networking.gke.io":                 {"ManagedCertificate"},
	"nmstate.io":                        {"NodeNetworkConfigurationPolicy"},
	"objectbucket.io":                   {"ObjectBucketClaim"},
	"onepassword.com":                   {"OnePasswordItem"},
	"policy.open-cluster-management.io": {"CertificatePolicy", "ConfigurationPolicy", "OperatorPolicy"},
	"projectcontour.io":                 {"ExtensionService", "HTTPProxy"},
	"rabbitmq.com":                      {"RabbitmqCluster", "Binding", "Exchange", "Permission", "Policy", "Queue", "Shovel", "User", "Vhost"},
	"route.openshift.io":                {"Route"},
	"services.cloud.sap.com":            {"ServiceBinding", "ServiceInstance"},
	"snapshot.storage.k8s.io":           {"VolumeSnapshot", "VolumeSnapshotContent"},
	"solr.apache.org":                   {"SolrCloud"},
	"sparkoperator.k8s.io":              {"SparkApplication"},
	"tower.ansible.com":                 {"AnsibleJob"},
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
