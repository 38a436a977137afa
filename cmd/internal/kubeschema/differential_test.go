package kubeschema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// trial is a manifest in which NAME stands for a fresh name, and all that is told of it.
type trial struct{ manifest, want string }

func object(apiVersion, kind, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: NAME}, %s}", apiVersion, kind, rest)
}

func deployment(spec, container string) string {
	return object("apps/v1", "Deployment", `spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}, creationTimestamp: null}, spec: {containers: [{name: web, image: web, `+container+`}]}}, `+spec+`}`)
}

func service(port string) string { return object("v1", "Service", "spec: {ports: [{"+port+"}]}") }

func definition(spec string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: NAME.example.test}, spec: {group: example.test,
  scope: Cluster, names: {kind: KNAME, plural: NAME}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: ` + spec + `}}}}]}}`
}

func aggregated(spec string) string {
	return `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.NAME.example.test},
  spec: {group: NAME.example.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, ` + spec + `}}`
}

func kite(spec string) string { return object("example.test/v1", "Kite", "spec: {"+spec+"}") }

const (
	container = "spec.template.spec.containers[0]."
	defined   = "spec.versions[0].schema.openAPIV3Schema.properties.spec."
)

var builtInTrials = []trial{
	{deployment("replicas: 3", ""), ""},
	{deployment("replcas: 3", ""), `spec.replcas: unknown field; did you mean "replicas"?`},
	{deployment("Replicas: 3", ""), `spec.Replicas: unknown field; did you mean "replicas"?`},
	{deployment("replcas: null, replicas: null, strategy: {}", "env: null, resources: {limits: null, requests: {cpu: null}}, args: [], livenessProbe: null"), ""},
	{deployment("replicas: 3.0", ""), ""},
	{deployment("replicas: 1.5", ""), "spec.replicas: must be an integer, not a fraction"},
	{deployment(`replicas: "3", paused: "no"`, ""), "spec.paused: must be a boolean, not a string\nspec.replicas: must be an integer, not a string"},
	{deployment("replicas: 3000000000", ""), "spec.replicas: must fit in 32 bits"},
	{deployment("strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}", ""), ""},
	{deployment("strategy: {rollingUpdate: {maxSurge: 0.5}}", ""), "spec.strategy.rollingUpdate.maxSurge: must be an integer or a string, not a fraction"},
	{deployment("strategy: []", ""), "spec.strategy: must be a map, not a list"},
	{deployment(`strategy: ""`, ""), "spec.strategy: must be a map, not a string"},
	{deployment("", `resources: {limits: {cpu: 1, memory: 1e9}, requests: {cpu: 0.5, memory: " 1Mi"}}`), ""},
	{deployment("", "resources: {limits: {memory: 1GB}}"), container + "resources.limits.memory: must be a quantity, such as 500m or 2Gi"},
	{deployment("", `resources: {limits: {memory: ""}}`), container + "resources.limits.memory: must be a quantity, such as 500m or 2Gi"},
	{deployment("", "resources: {limits: {cpu: true}}"), container + "resources.limits.cpu: must be a quantity, such as 500m or 2Gi, not a boolean"},
	{deployment("", "env: [{name: A, value: 1}]"), container + "env[0].value: must be a string, not a number: quote it"},
	{deployment("", "env: {}"), container + "env: must be a list, not a map"},
	{deployment("", "env: [{name: A, value: a}, {name: A, value: null}], args: [a, null]"), ""},
	{deployment("", "env: [{name: A}, {name: A, vaule: b}]"), container + `env[1].vaule: unknown field; did you mean "value"?`},
	{deployment("", "livenessProbe: {enabled: true, httpGet: {port: http}}"), container + "livenessProbe.enabled: unknown field"},
	{deployment("", "livenessProbe: {enabled: null, httpGet: {port: 80, nothing: null}}"), ""},
	{deployment("", `imagePullPolicy: ""`), ""},
	{deployment("", "imagePullPolicy: always"), container + "imagePullPolicy: must be one of Always, IfNotPresent, Never"},
	{service("port: 80, targetPort: http"), ""},
	{service("port: http"), "spec.ports[0].port: must be an integer, not a string"},
	{service(`port: 80, nodePort: ""`), ""},
	{service("port: 80, protocol: tcp"), "spec.ports[0].protocol: must be one of SCTP, TCP, UDP"},
	{object("v1", "Service", "spec: {clusterIPs: {}, ports: [{port: 80}]}, status: {loadBalancer: {}}"), ""},
	{object("v1", "Service", "spec: {ports: [{port: 80}]}, status: {balancer: {}}"), "status.balancer: unknown field"},
	{object("v1", "PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}, status: {phase: Odd}"), ""},
	{object("v1", "ConfigMap", `data: {a: null, b: ""}, binaryData: {c: YQ==}`), ""},
	{object("v1", "ConfigMap", "data: {a.b: yes}"), `data["a.b"]: must be a string, not a boolean: quote it`},
	{object("v1", "ConfigMap", "spec: {}"), "spec: unknown field"},
	{"{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, creationTimestamp: today, resourceVersion: 5, generation: x, managedFields: 1}}", ""},
	{"{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, label: {a: b}}}", `metadata.label: unknown field; did you mean "labels"?`},
	{object("v1", "Secret", `data: {a: "YQ==\n", b: "", c: "?"}, stringData: {c: plain, d: null}`), ""},
	{object("v1", "Secret", "data: {a: plain!}"), "data.a: must be a string in base64"},
	{object("v1", "Secret", "stringData: {a: 1234}"), "stringData.a: must be a string, not a number: quote it"},
	{object("apps/v1", "ControllerRevision", "revision: 1, data: {any: [thing]}"), ""},
	{object("coordination.k8s.io/v1", "Lease", "spec: {renewTime: today}"), "spec.renewTime: must be a time, such as 2006-01-02T15:04:05.000000Z"},
	{object("rbac.authorization.k8s.io/v1", "ClusterRole", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, rules: {}"), ""},
	{definition("{type: object, default: {}, additionalProperties: {type: number, minimum: 1, maximum: 1.5}}"), ""},
	{definition("{type: object, descrxption: a}"), defined + `descrxption: unknown field; did you mean "description"?`},
	{definition("{type: array, items: {type: string, descrxption: a}}"), ""},
	{definition("{type: array, items: {type: string, maxLength: a}}"), defined + "items.maxLength: must be an integer, not a string"},
	{definition("{type: object, additionalProperties: true}"), ""},
	{definition("{type: object, additionalProperties: a}"), defined + "additionalProperties: must be a schema"},
	{aggregated(""), ""},
	{aggregated("insecureSkipTLSVerfy: true"), `spec.insecureSkipTLSVerfy: unknown field; did you mean "insecureSkipTLSVerify"?`},
	{object("batch/v1beta1", "CronJob", ""), "apiVersion: batch/v1beta1 CronJob was removed in Kubernetes 1.25: use batch/v1 CronJob"},
}

var customTrials = []trial{
	{kite("size: 10, ratio: 0.3, flag: true, colour: red, level: 2, code: ééé, anything: [1, {a: b}], odd: a, fixed: a"), ""},
	{kite("sise: 1"), `spec.sise: unknown field; did you mean "size"?`},
	{kite("sise: null, size: null, maybe: null, anything: null, counts: {a: 1, b: 2, c: null}, holes: [null], filled: [null]"), ""},
	{kite("size: big, flag: 1, tags: a, tail: []"),
		"spec.flag: must be a boolean, not a number\nspec.size: must be an integer, not a string\nspec.tags: must be a list, not a string\nspec.tail: must be a map, not a list"},
	{kite("size: 1.5"), "spec.size: must be an integer, not a fraction"},
	{kite("size: 0"), "spec.size: must be at least 1"},
	{kite("size: 11"), "spec.size: must be at most 10"},
	{kite("small: 3000000000"), ""},
	{kite("ratio: 0"), "spec.ratio: must be more than 0"},
	{kite("ratio: 5"), "spec.ratio: must be less than 5"},
	{kite("ratio: 0.25"), "spec.ratio: must be a multiple of 0.1"},
	{kite(`colour: ""`), "spec.colour: must be one of red, blue"},
	{kite("level: 3"), "spec.level: must be one of 1, 2"},
	{kite("code: a"), "spec.code: must have at least 2 characters"},
	{kite("code: abcd"), "spec.code: must have at most 3 characters"},
	{kite("code: AB"), "spec.code: must match ^[a-zé]+$"},
	{kite("port: 80"), ""},
	{kite("port: http"), ""},
	{kite("port: HTTP"), "spec.port: must match ^[a-z]+$"},
	{kite("port: true"), "spec.port: must be an integer or a string, not a boolean"},
	{kite("bare: {a: 1}"), "warning: spec.bare.a: unknown field, which the API server drops"},
	{kite("loose: {a: 1, b: {c: 1}}"), "warning: spec.loose.b.c: unknown field, which the API server drops"},
	{kite("open: {a: {b: null}, closed: {a: a}}, rows: [{a: a, b: b}]"), ""},
	{kite("open: {closed: {zzz: 1}}"), "warning: spec.open.closed.zzz: unknown field, which the API server drops"},
	{kite("open: {closed: {a: 1}}"), "spec.open.closed.a: must be a string, not a number: quote it"},
	{kite("counts: {}"), "spec.counts: must have at least 1 field"},
	{kite("counts: {a: 1, b: 2, c: 3}"), "spec.counts: must have at most 2 fields"},
	{kite("counts: {a: b}"), "spec.counts.a: must be an integer, not a string"},
	{kite("tags: []"), "spec.tags: must have at least 1 item"},
	{kite("tags: [a, b, a]"), "spec.tags[2]: has the same value as item 0"},
	{kite("tags: [null]"), "spec.tags[0]: must be a string, not null"},
	{kite("tail: {length: 1}, reel: {}"), ""},
	{kite("tail: {length: 1, knots: null}"), ""},
	{kite("tail: {}"), "spec.tail.length: the field is required"},
	{kite("tail: {length: null}"), "spec.tail.length: the field is required"},
	{kite("strings: [{name: a}, {name: a, side: right}]"), ""},
	{kite("strings: [{name: a}, {name: a, side: left}]"), "spec.strings[1]: has the same name and side as item 0"},
	{kite("template: {apiVersion: v1, kind: Pod, metadata: {name: a, creationTimestamp: null}, spec: {a: b}}, typed: {apiVersion: v1, kind: Pod, spec: a}"), ""},
	{kite("template: {apiVersion: v1}"), "spec.template.kind: the field is required"},
	{kite("template: {apiVersion: v1, kind: Pod, metadata: {nme: a}}"), `spec.template.metadata.nme: unknown field; did you mean "name"?`},
	{kite("typed: {apiVersion: v1, kind: Pod, other: a}"), "spec.typed.other: unknown field"},
	{kite("choice: {a: a, b: null}"), ""},
	{kite("choice: {}"), "spec.choice: fits none of its schema's forms: (a: the field is required) or (b: the field is required)"},
	{kite("choice: {a: a, b: b}"), "spec.choice: must fit only one of its schema's forms, and fits 2"},
	{kite("choice: {a: a, c: c}"), "spec.choice: has a form that its schema forbids"},
	{kite("choice: {a: aa}"), "spec.choice.a: must have at most 1 character"},
	{kite(`when: "2026-01-02t03:04:05.6z", day: "2026-01-02", every: 1h, blob: YQ==, address: "::1", network: 127.0.0.0/8, link: /a, id: ` + strings.Repeat("a", 32)), ""},
	{kite(`when: "2026-01-02"`), "spec.when: must have the format date-time"},
	{kite("every: soon"), "spec.every: must have the format duration"},
	{kite("every: 1d"), "gap: rules"},
	{kite("every: 1s"), "spec.every: breaks the rule self >= duration('1m')"},
	{kite("blob: a!"), "spec.blob: must have the format byte"},
	{kite("network: 127.0.0.1"), "spec.network: must have the format cidr"},
	{kite("link: a"), "spec.link: must have the format uri"},
	{kite("address: a"), "spec.address: fits none of its schema's forms: (must have the format ipv4) or (must have the format ipv6)"},
	{kite("host: a"), "gap: rules"},
	{kite("range: {share: 2, namespace: a, x-y: b, note: null, sides: [a, b]}"), ""},
	{kite("range: {sides: [b, a]}"), "gap: rules"},
	{kite("range: {min: 10}"), "spec.range: min is over max"},
	{kite("range: {share: 3}"), "spec.range: breaks the rule !has(self.share) || self.share * 2.0 < 5.0"},
	{kite("range: {namespace: a}"), "spec.range: breaks the rule has(self.__namespace__) == has(self.x__dash__y)"},
	{object("example.test/v1", "Kite", "status: {phase: Odd}"), ""},
	{object("example.test/v1", "Kite", "status: {height: high}"), ""},
	{object("example.test/v1", "Kite", "status: {other: 1}"), "status.other: unknown field"},
	{object("example.test/v1", "Kite", "spc: {}"), `spc: unknown field; did you mean "spec"?`},
	{"{apiVersion: example.test/v1, kind: Kite, metadata: {name: NAME, label: {a: b}}}", `metadata.label: unknown field; did you mean "labels"?`},
	{object("example.test/v1alpha1", "Kite", ""), "apiVersion: its CustomResourceDefinition does not serve v1alpha1: use v2 or v1"},
	{object("example.test/v1beta1", "Kite", ""), "warning: apiVersion: its CustomResourceDefinition calls v1beta1 deprecated: use v2 or v1"},
	{object("example.test/v1beta1", "Kite", "other: 1"), "warning: apiVersion: its CustomResourceDefinition calls v1beta1 deprecated: use v2 or v1\nother: unknown field"},
	{object("example.test/v2", "Kite", "other: 1, spec: {other: 1}"), "warning: spec.other: unknown field, which the API server drops"},
	{object("example.test/v2", "Kite", "status: {height: high}"), "status.height: must be an integer, not a string"},
	{"{apiVersion: example.test/v2, kind: Kite, metadata: {name: bad}}", ": breaks the rule !self.metadata.name.startsWith('bad')"},
	{"{apiVersion: example.test/v2, kind: Kite, metadata: {name: a-name-that-is-too-long}}", "metadata.name: must have at most 20 characters"},
	{"{apiVersion: example.test/v2, kind: Kite, metadata: {name: NAME, label: {a: b}}}", `metadata.label: unknown field; did you mean "labels"?`},
}

func TestThereIsAnErrorWhereAnAgentsApplyFails(t *testing.T) {
	t.Parallel()
	namespace, checker := testcluster.Namespace(t), serversChecker(t)
	must(t, asAgent(t, "", kites(t)))
	wait.For(t, "kites to be served", func() error {
		return asAgent(t, namespace, parse(t, "{apiVersion: example.test/v1, kind: Kite, metadata: {name: first}}"))
	})
	custom := definitionOf(kites(t))
	for set, trials := range [][]trial{builtInTrials, customTrials} {
		for i, one := range trials {
			manifest := parse(t, strings.ReplaceAll(one.manifest, "NAME", fmt.Sprintf("trial%dx%d", set, i)))
			result := offline(checker, custom, manifest)
			if got := told(result); got != one.want {
				t.Errorf("%s\n got: %s\nwant: %s", one.manifest, got, one.want)
			}
			if refusal := asAgent(t, namespace, manifest); (refusal != nil) != (result.Errors() > 0) {
				t.Errorf("%s\noffline: %s\n server: %v", one.manifest, told(result), refusal)
			}
		}
	}
}
