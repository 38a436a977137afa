package health

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const builtInCases = `
# cert-manager.io/v1 Certificate
Progressing
Progressing <Ready=False/DoesNotExist*>
Progressing <Ready=False/DoesNotExist Issuing=True>
Progressing <Ready=True@1>
Degraded <Ready=False/DoesNotExist* Issuing=False/Failed*>
Degraded <Ready=False/Expired*>
Healthy <Ready=True@2>
# cert-manager.io/v1 ClusterIssuer
Progressing <Ready=False/ErrGetKeyPair*>
Degraded <Ready=False/ErrGetKeyPair>
Healthy <Ready=True>
# bitnami.com/v1alpha1 SealedSecret
Progressing
Degraded <Synced=False>
Healthy <Synced=True>
# external-secrets.io/v1 ExternalSecret
Progressing
Progressing <Ready=True>, syncedResourceVersion: 1-abc
Healthy <Ready=True>, syncedResourceVersion: 1-abc | spec: {refreshPolicy: CreatedOnce}
Healthy <Ready=True>, syncedResourceVersion: 2-abc
Degraded <Ready=False/SecretSyncedError>
# external-secrets.io/v1 ClusterExternalSecret
Progressing conditions: []
Degraded <Ready=True PartiallyReady=True>
Degraded <Ready=False>
Healthy <NotReady=True Ready=True>
# postgresql.cnpg.io/v1 Cluster
Progressing
Progressing phase: Switchover in progress
Paused phase: Waiting for user action
Degraded phase: Cluster has incomplete or invalid image catalog
Degraded phase: Cluster is unrecoverable and needs manual intervention
Progressing phase: Cluster in healthy state, <Ready=False>
Healthy phase: Cluster in healthy state, <Ready=True>
Healthy phase: Cluster in healthy state, <Ready=False cnpg.io/hibernation=True>
Progressing phase: Cluster in healthy state, <Ready=True ContinuousArchiving=False*>
Degraded phase: Cluster in healthy state, <Ready=True ContinuousArchiving=False>
Healthy phase: Cluster in healthy state, <ContinuousArchiving=False cnpg.io/hibernation=True>
# postgresql.cnpg.io/v1 Publication
Progressing
Progressing message: waiting for the cluster to become primary
Progressing applied: true, observedGeneration: 1
Degraded applied: false
Degraded applied: false, observedGeneration: 1
Healthy applied: true, observedGeneration: 2
# psmdb.percona.com/v1 PerconaServerMongoDB
Progressing
Progressing state: initializing, <error=True initializing=True>
Paused state: paused
Degraded state: error, <ready=True error=True>
Healthy state: ready, <error=True initializing=True ready=True>
# ceph.rook.io/v1 CephCluster
Progressing
Progressing phase: Progressing, ceph: {health: HEALTH_OK}
Progressing phase: Ready, ceph: {health: HEALTH_WARN}
Degraded phase: Ready, <Ready=True>, ceph: {health: HEALTH_ERR}
Healthy phase: Connected, ceph: {health: HEALTH_OK}
# longhorn.io/v1beta2 Volume
Progressing state: attached, robustness: degraded
Progressing state: detached, <Scheduled=False>
Degraded state: detached, robustness: faulted
Healthy state: detached, robustness: unknown
Healthy state: attached, robustness: healthy
# minio.min.io/v2 Tenant
Progressing revision: 0
Progressing currentState: Initialized, healthStatus: red
Degraded currentState: Tenant credentials are not set properly
Healthy currentState: Initialized, healthStatus: green
# serving.kserve.io/v1beta1 InferenceService
Progressing <Ready=False>
Degraded <Ready=True>, modelStatus: {transitionStatus: BlockedByFailedLoad}
Healthy <Ready=True>, modelStatus: {transitionStatus: UpToDate}
# promoter.argoproj.io/v1alpha1 CommitStatus
Healthy <Ready=True>, phase: failure
Healthy conditions: [{type: Ready, status: true}]
# kafka.strimzi.io/v1 KafkaConnector
Degraded <Ready=True>, connectorStatus: {connector: {state: FAILED}}
Degraded <Ready=True>, connectorStatus: {tasks: [{id: 0, state: RUNNING}, {id: 1, state: FAILED}]}
Healthy <Ready=True>, connectorStatus: {connector: {state: RUNNING}, tasks: [{id: 0, state: RUNNING}]}
# kafka.strimzi.io/v1 KafkaMirrorMaker2
Degraded <Ready=True>, connectors: [{}, {tasks: [{id: 0, state: FAILED}]}]
Healthy <Ready=True>
# kafka.strimzi.io/v1 Kafka
Progressing <NotReady=True/Creating>
Progressing <Ready=True>, observedGeneration: 1
Paused <ReconciliationPaused=True>
Degraded <NotReady=True/KafkaException>
Healthy <Warning=True Ready=True>
# kafka.strimzi.io/v1 KafkaNodePool
Healthy
# kafka.strimzi.io/v1 KafkaRebalance
Healthy <ProposalReady=True>
# flink.apache.org/v1beta1 FlinkDeployment
Progressing jobManagerDeploymentStatus: READY, jobStatus: {state: RESTARTING} | spec: {job: {state: running}}
Degraded jobManagerDeploymentStatus: ERROR
Healthy jobManagerDeploymentStatus: READY
Healthy jobManagerDeploymentStatus: MISSING, jobStatus: {state: FINISHED} | spec: {job: {state: suspended}}
# s3.aws.m.upbound.io/v1beta1 Bucket
Progressing
Progressing <Ready=False/Creating Synced=True>
Progressing conditions: [{type: Synced, status: "False", reason: ReconcileError, message: "cannot resolve references: not ready"}]
Paused <Ready=True Synced=False/ReconcilePaused>
Degraded <Ready=True Synced=False/ReconcileError>
Degraded <Ready=True Synced=True LastAsyncOperation=False>
Healthy <Ready=True Synced=True>
# helm.crossplane.io/v1beta1 ProviderConfig
Healthy users: 2
# lambda.aws.upbound.io/v1beta1 FunctionEventInvokeConfig
Progressing | spec: {forProvider: {}}
# pkg.crossplane.io/v1 Provider
Progressing <Installed=True Healthy=False/UnhealthyPackageRevision*>
Degraded <Installed=True Healthy=False/UnhealthyPackageRevision>
Healthy <Installed=True Healthy=True>
# apiextensions.crossplane.io/v1 CompositeResourceDefinition
Progressing <Established=True> | spec: {claimNames: {}}
Healthy <Established=True>
# apiextensions.crossplane.io/v1 Composition
Healthy
# argoproj.io/v1alpha1 Rollout
Progressing
Progressing phase: Healthy, observedGeneration: "1"
Progressing phase: Paused, observedGeneration: "1"
Progressing phase: Healthy, workloadObservedGeneration: "4" | spec: {workloadRef: {}}, metadata: {annotations: {rollout.argoproj.io/workload-generation: "5"}}
Paused phase: Paused, observedGeneration: "2"
Degraded phase: Degraded, observedGeneration: "2"
Degraded <Progressing=False/RolloutAborted>, observedGeneration: 5f6d
Healthy phase: Healthy, observedGeneration: "2"
# argoproj.io/v1alpha1 AnalysisRun
Progressing phase: Running
Paused phase: Inconclusive
Degraded phase: Error
Healthy phase: Successful
# argoproj.io/v1alpha1 Workflow
Progressing phase: Running, nodes: {a: {phase: Failed}}
Paused phase: Running | spec: {suspend: true}
Degraded phase: Failed
Healthy phase: Succeeded
# argoproj.io/v1alpha1 CronWorkflow
Healthy
Degraded <SpecError=True>
# gateway.networking.k8s.io/v1 GatewayClass
Progressing <Accepted=Unknown/Pending>
Degraded <Accepted=False/InvalidParameters>
Healthy <Accepted=True>
# gateway.networking.k8s.io/v1 Gateway
Progressing <Accepted=True Programmed=False/AddressNotAssigned>
Progressing <Accepted=False/Invalid@1>
Progressing <Accepted=True Programmed=True>, listeners: [{<ResolvedRefs=False/InvalidCertificateRef*>}]
Degraded <Accepted=True Programmed=True>, listeners: [{<ResolvedRefs=False/InvalidCertificateRef>}]
Degraded <Accepted=False/Invalid@2>
Healthy <Accepted=True@2 Programmed=True@2>, listeners: [{<Programmed=True Conflicted=False>}]
# gateway.networking.k8s.io/v1 GRPCRoute
Progressing parents: []
Progressing parents: [{<Accepted=True@1 ResolvedRefs=True@1>}]
Degraded parents: [{<Accepted=True@2>}, {<Accepted=True@2 ResolvedRefs=False/BackendNotFound@2>}]
Healthy parents: [{<Accepted=False@1>}, {<Accepted=True@2 ResolvedRefs=True@2>}]
Healthy parents: [{parentRef: {name: a, namespace: x, kind: Gateway, group: gateway.networking.k8s.io}, <Accepted=True>}] | metadata: {namespace: x}, spec: {parentRefs: [{name: a}]}
Healthy parents: [{parentRef: {name: a, kind: Service, group: core}, <Accepted=True>}] | spec: {parentRefs: [{name: a, kind: Service, group: ""}]}
Progressing parents: [{parentRef: {name: a}, <Accepted=True>}] | metadata: {namespace: x}, spec: {parentRefs: [{name: a}, {name: a, namespace: z}]}
Progressing parents: [{parentRef: {name: a}, <Accepted=True>}] | spec: {parentRefs: [{name: a}, {name: a, kind: Service}]}
Progressing parents: [{parentRef: {name: a}, <Accepted=True@2>}, {parentRef: {name: b}, <Accepted=True@1>}] | spec: {parentRefs: [{name: a}, {name: b}]}
# gateway.solo.io/v1 VirtualService
Progressing
Progressing statuses: {a: {state: Accepted}, b: {state: Warning, reason: no upstream}}
Degraded statuses: {a: {state: 2}}
Healthy state: 1
# monitoring.coreos.com/v1 Prometheus
Progressing
Progressing <Available=Degraded/SomePodsNotReady>
Progressing <Available=False/NoPodReady*>
Progressing <Available=True@1>
Degraded <Available=False/NoPodReady>
Degraded <Available=True Reconciled=False*>
Healthy <Available=True Reconciled=True>
# keda.sh/v1alpha1 ScaledObject
Progressing <Ready=Unknown>
Degraded <Ready=False>
Degraded <Ready=True Fallback=True>
Healthy <Ready=True Active=False Fallback=Unknown>
# cluster.x-k8s.io/v1beta1 Cluster
Progressing <Ready=False/WaitingForInfrastructure!Info>
Progressing <Ready=False/ScalingUp!Warning>
Degraded <Ready=False/NodeUnreachable!Warning>
Degraded <Ready=False/NoQuota!Error*>
Paused <Ready=True> | spec: {paused: true}
Healthy <Ready=True>, phase: Provisioned
# cluster.x-k8s.io/v1beta2 Cluster
Progressing <Available=False>, phase: Provisioned
Healthy <Available=True Paused=False>, phase: Provisioned
# cluster.x-k8s.io/v1beta2 MachineDeployment
Progressing phase: ScalingUp
Degraded phase: Failed
Healthy phase: Running, <Available=True>
# cluster.x-k8s.io/v1beta2 MachineHealthCheck
Progressing expectedMachines: 3, currentHealthy: 2
Degraded <RemediationAllowed=False>
Healthy expectedMachines: 3, currentHealthy: 3
# operators.coreos.com/v1alpha1 Subscription
Progressing state: UpgradePending, <InstallPlanPending=True/Installing>
Progressing state: AtLatestKnown, <ResolutionFailed=True*>
Paused state: UpgradePending, <InstallPlanPending=True/RequiresApproval>
Degraded state: AtLatestKnown, <ResolutionFailed=True>
Degraded <InstallPlanFailed=True*>
Healthy state: UpgradePending, installedCSV: a.v1, <InstallPlanPending=True/RequiresApproval>
Healthy state: AtLatestKnown, <CatalogSourcesUnhealthy=False>
# kustomize.toolkit.fluxcd.io/v1 Kustomization
Progressing observedGeneration: -1
Progressing observedGeneration: -1, <Ready=False/ArtifactFailed@2*>
Progressing observedGeneration: 1, <Ready=False/BuildFailed@1 Reconciling=True@2>
Progressing <Ready=False/DependencyNotReady@2>
Paused observedGeneration: -1 | spec: {suspend: true}
Degraded observedGeneration: 1, <Ready=False/BuildFailed@2* Reconciling=True/ProgressingWithRetry@2>
Degraded <Stalled=True@2>
Healthy observedGeneration: 2, <Ready=True@2>
# source.toolkit.fluxcd.io/v1 HelmRepository
Healthy observedGeneration: -1 | spec: {type: oci}
Progressing observedGeneration: -1
# notification.toolkit.fluxcd.io/v1beta3 Provider
Healthy
# serving.knative.dev/v1 Service
Progressing <Ready=Unknown>
Degraded <Ready=False/RevisionFailed*>
Healthy <Ready=True>
# eventing.knative.dev/v1 Trigger
Progressing <Ready=False/BrokerDoesNotExist*>
Degraded <Ready=False/BrokerDoesNotExist>
Healthy <Ready=True>
# operator.knative.dev/v1beta1 KnativeServing
Progressing <Ready=False/NotReady>
Degraded <Ready=False/Error>
Healthy <Ready=True>
# kubevirt.io/v1 VirtualMachine
Progressing printableStatus: Stopped, <Ready=False> | spec: {runStrategy: Always}
Healthy printableStatus: Stopped, <Ready=False> | spec: {runStrategy: Halted}
Paused printableStatus: Paused, <Paused=True>
Degraded printableStatus: CrashLoopBackOff
Healthy printableStatus: Running, <Ready=True>
# kubevirt.io/v1 VirtualMachineInstance
Progressing phase: Scheduling
Degraded phase: Failed
Healthy phase: Running, <Ready=True>
# cdi.kubevirt.io/v1beta1 DataVolume
Progressing phase: ImportInProgress
Degraded phase: ImportInProgress, <Running=False/Error>
Healthy phase: WaitForFirstConsumer, <Ready=False>
# sql.cnrm.cloud.google.com/v1beta1 SQLInstance
Progressing <Ready=False/Updating>
Progressing <Ready=False/DependencyNotFound*>
Degraded <Ready=False/DependencyNotFound>
Degraded <Ready=False/UpdateFailed*>
Healthy <Ready=True/UpToDate>
# core.cnrm.cloud.google.com/v1beta1 ConfigConnector
Progressing
Degraded healthy: false, errors: [no key]
Healthy healthy: true
# s3.services.k8s.aws/v1alpha1 Bucket
Progressing <ACK.ResourceSynced=False>
Progressing <ACK.ResourceSynced=True ACK.Recoverable=True>
Degraded <ACK.Terminal=True>
Healthy <ACK.ResourceSynced=True>
# resources.azure.com/v1api20200601 ResourceGroup
Progressing
Progressing <Ready=False/InternalServerError!Warning>
Degraded <Ready=False/LocationNotAvailable!Error>
Healthy <Ready=True>
# monitor.azure.com/v1 Instrumentation
Healthy
# autoscaling/v2 HorizontalPodAutoscaler
Healthy <AbleToScale=True ScalingActive=False/FailedGetResourceMetric>
Progressing <AbleToScale=False/FailedGetScale>
Degraded <ScalingActive=False/AmbiguousSelector>
# policy/v1 PodDisruptionBudget
Healthy <DisruptionAllowed=False/InsufficientPods>
Progressing <DisruptionAllowed=False/SyncFailed>
# v1 PersistentVolume
Healthy phase: Pending
Degraded phase: Failed
`

func TestBuiltInRules(t *testing.T) { checkCases(t, builtInCases, "built-in rule for ") }

func TestAMessageGivesTheCause(t *testing.T) {
	const (
		postgres = "postgresql.cnpg.io/v1 Cluster\n_ phase: Cluster in healthy state, "
		route    = "gateway.networking.k8s.io/v1 HTTPRoute\n_ "
		parents  = " | spec: {parentRefs: [{name: a}, {name: typo, namespace: edge}]}"
	)
	rules := compiled(t, kiteRule)
	for _, c := range [][2]string{
		{postgres + "<Ready=False/ClusterIsNotReady>", "Progressing: Ready is False: ClusterIsNotReady"},
		{postgres + `conditions: [{type: ContinuousArchiving, status: "False", message: no bucket}]`, "Degraded: WAL archiving fails: no bucket"},
		{"postgresql.cnpg.io/v1 Database\n_ applied: false, message: no such role", "Degraded: no such role"},
		{"s3.aws.upbound.io/v1 Bucket\n_ <Ready=True Synced=True LastAsyncOperation=False>", "Degraded: LastAsyncOperation is False"},
		{"s3.aws.upbound.io/v1 Bucket\n_ <Ready=False/Creating LastAsyncOperation=False/ApplyFailure>", "Degraded: ApplyFailure"},
		{"argoproj.io/v1alpha1 Workflow\n_ phase: Running", "Progressing: its phase is Running"},
		{"example.test/v1 Kite\n_ phase: Launching, <Wind=False/Calm Torn=True Failed=False>", "Progressing: its phase is Launching; Wind is False: Calm"},
		{`cert-manager.io/v1 Certificate` + "\n" + `_ conditions: [{type: Ready, status: "False", reason: DoesNotExist}, {type: Issuing, status: "False", message: rate limited}]`, "Degraded: rate limited"},
		{"kafka.strimzi.io/v1 KafkaConnector\n_ connectorStatus: {tasks: [{id: 3, state: FAILED}]}", "Degraded: task 3 has failed"},
		{"ceph.rook.io/v1 CephCluster\n_ ceph: {health: HEALTH_ERR}", "Degraded: Ceph reports HEALTH_ERR"},
		{"ceph.rook.io/v1 CephCluster\n_ ceph: {health: HEALTH_ERR, details: {OSD_FULL: {severity: HEALTH_ERR, message: 1 full osd}}}", "Degraded: HEALTH_ERR: 1 full osd"},
		{route + "parents: [{parentRef: {name: a}, <Accepted=True>}]" + parents, "Progressing: its parent Gateway edge/typo"},
		{route + "parents: [{parentRef: {name: a}, <Accepted=False/NotAllowedByListeners>}]" + parents, "Degraded: NotAllowedByListeners"},
	} {
		eachCase(t, "# "+c[0], func(line, _ string, object *unstructured.Unstructured) {
			requireVerdict(t, line, rules.Of(object), c[1])
		})
	}
}

func TestARouteWithAsManyParentsAsItMayHaveIsWithinTheCostLimit(t *testing.T) {
	var refs, parents []string
	for i := range 32 {
		ref := fmt.Sprintf("{name: gateway, namespace: team-%d, kind: Gateway, group: gateway.networking.k8s.io}", i)
		refs, parents = append(refs, ref), append(parents, "{parentRef: "+ref+", <Accepted=True@2 ResolvedRefs=True@2>}")
	}
	checkCases(t, fmt.Sprintf("# gateway.networking.k8s.io/v1 HTTPRoute\nHealthy parents: [%s] | spec: {parentRefs: [%s]}",
		strings.Join(parents, ", "), strings.Join(refs, ", ")), "built-in")
}

func BenchmarkVerdict(b *testing.B) {
	rules := compiled(b, kiteRule)
	eachCase(b, `
		# v1 ConfigMap
		Healthy
		# v1 ServiceAccount
		Healthy
		# apps/v1 Deployment
		Healthy observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, <Available=True Progressing=True/NewReplicaSetAvailable>
		# toys.test/v1 Toy
		Healthy observedGeneration: 2, phase: Running, <Ready=True@2 Synced=True/ReconcileSuccess@2 Degraded=False@2>
		# example.test/v1 Kite
		Healthy phase: Flying
		# cert-manager.io/v1 Certificate
		Healthy <Ready=True@2>
		# gateway.networking.k8s.io/v1 HTTPRoute
		Healthy parents: [{<Accepted=True@2 ResolvedRefs=True@2>}]`,
		func(_, want string, object *unstructured.Unstructured) {
			b.Run(object.GetKind(), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if got := rules.Of(object); outcome(got) != want {
						b.Fatalf("got %+v", got)
					}
				}
			})
		})
}
