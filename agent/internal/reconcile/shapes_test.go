package reconcile

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// knobs are the choices that shapes have, by the name that stands for them in a manifest. Each is some members of a flow
// mapping, and every combination is valid.
var knobs = map[string][]string{
	"notes":    {"", "annotations: {a.test/a: x}", "annotations: {a.test/a: z, a.test/b: x}", "annotations: null"},
	"replicas": {"", "replicas: 2", "replicas: 3", "replicas: null"},
	"strategy": {"", "strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 2}}", "strategy: {type: Recreate, rollingUpdate: null}", "strategy: {}"},
	"update":   {"", "updateStrategy: {type: OnDelete}", "updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 2}}"},
	"stepwise": {"", "updateStrategy: {type: OnDelete}", "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}"},
	"image":    {"image: 'web:1'", "image: 'web:2', args: [a]", "image: 'web:3', args: [b, a]"},
	"env": {
		"", "env: null", "env: [{name: A, value: a}, {name: B, value: $(A)}]", "env: [{name: B, value: b}, {name: A, value: z}]",
		"env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: C}]",
		"env: [{name: A, value: a}, {name: B, value: $(A)}, {name: A, value: z}]", "env: [{name: B, value: a}, {name: B, value: $(B)b}]",
	},
	"ports": {
		"", "ports: [{containerPort: 80}]", "ports: [{name: http, containerPort: 80}]", "ports: [{name: http, containerPort: 81, protocol: null}]",
		"ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80}]", "ports: [{name: metrics, containerPort: 80, protocol: UDP}, {name: http, containerPort: 80}]",
	},
	"probe":     {"", "livenessProbe: {httpGet: {port: 80}}", "livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 3}", "livenessProbe: {exec: {command: [a]}}"},
	"resources": {"", "resources: {}", "resources: {requests: {cpu: '2'}}", "resources: {requests: {cpu: 500m}, limits: {cpu: '1'}}"},
	"mounts":    {"", "volumeMounts: [{name: v, mountPath: /a}]", "volumeMounts: [{name: v, mountPath: /b}, {name: v, mountPath: /a, readOnly: true}]"},
	"source":    {"emptyDir: {}", "configMap: {name: c}", "secret: {secretName: s}"},
	"pod": {
		"", "serviceAccountName: a", "nodeSelector: {a: b}, imagePullSecrets: [{name: a}]", "nodeSelector: {c: d}, imagePullSecrets: [{name: a}, {name: a}]",
		"hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]", "securityContext: {runAsUser: 1}, tolerations: null",
	},
	"schedule": {"schedule: '0 * * * *'", "schedule: '5 * * * *', suspend: false", "schedule: '5 * * * *', suspend: true"},
	"type":     {"", "type: ClusterIP", "type: NodePort", "sessionAffinity: ClientIP"},
	"selector": {"", "selector: {a: b}", "selector: {a: b, c: d}"},
	"served": {
		"ports: [{port: 80}]", "ports: [{name: http, port: 80}]", "ports: [{name: http, port: 81, targetPort: web}]",
		"ports: [{name: dns, port: 53, protocol: UDP}, {name: http, port: 53}]", "ports: [{name: http, port: 80}, {name: dns, port: 81}]",
	},
	"data": {"", "data: null", "data: {a: eA==}", "data: {a: eQ==, b: eA==}", "data: {b: eg==}"},
	"backend": {
		"defaultBackend: {service: {name: a, port: {number: 80}}}", "defaultBackend: {service: {name: a, port: {name: http}}}",
		"defaultBackend: {resource: {kind: Bucket, name: a}}", "rules: [{host: a.test}], tls: [{hosts: [a.test]}]",
	},
	"version": {"v1", "v1beta1"},
	"parts":   {"", "parts: null", "parts: [{id: a, size: 1}]", "parts: [{id: b}, {id: a, size: null}]"},
	"drive":   {"", "drive: {spring: {turns: 1}}", "drive: {spring: {}}", "drive: {battery: aa}"},
	"values":  {"", "values: {a: null}", "values: {a: {b: 1}, c: [1]}", "values: {a: x}"},
}

const podTemplate = `template: {metadata: {labels: {app: web}, @notes}, spec: {volumes: [{name: v, @source}], @pod,
  containers: [{name: web, @image, @env, @ports, @probe, @resources, @mounts}]}}`

func workloadShape(kind, spec string) string {
	return object("apps/v1", kind, "web", "@notes", "spec: {selector: {matchLabels: {app: web}}, "+podTemplate+", "+spec+"}")
}

var shapes = []string{
	workloadShape("Deployment", "@replicas, @strategy"),
	workloadShape("StatefulSet", "@replicas, @stepwise"),
	workloadShape("DaemonSet", "@update"),
	object("batch/v1", "CronJob", "web", "", "spec: {@schedule, jobTemplate: {spec: {"+strings.Replace(podTemplate, "@pod", "restartPolicy: Never, @pod", 1)+"}}}"),
	object("v1", "Service", "web", "@notes", "spec: {@type, @selector, @served}"),
	object("v1", "ConfigMap", "web", "@notes", "@data"),
	object("v1", "Secret", "web", "@notes", "@data"),
	object("networking.k8s.io/v1", "Ingress", "web", "@notes", "spec: {@backend}"),
	object("$ns.test/@version", "Robot", "web", "@notes", "spec: {name: a, @parts, @drive, @values}"),
}

// robotDefinition has a keyed list, a choice of two fields, free-form values, and a default that only v1 knows.
func robotDefinition() string {
	version := func(head, more string) string {
		return "{" + head + `, served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {name: {type: string},
  parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object, required: [id], properties: {id: {type: string}, size: {type: integer}}}},
  drive: {type: object, maxProperties: 1, properties: {battery: {type: string}, spring: {type: object, properties: {turns: {type: integer}}}}},
  values: {type: object, x-kubernetes-preserve-unknown-fields: true}, ` + more + "}}}}}}"
	}
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "robots.$ns.test", "", "spec: {group: $ns.test, scope: Namespaced, names: {kind: Robot, plural: robots}, versions: ["+
		version("name: v1, storage: true", "mode: {type: string, default: calm}")+", "+version("name: v1beta1, storage: false", "")+"]}")
}

var (
	knobName  = regexp.MustCompile(`@\w+`)
	gapInFlow = regexp.MustCompile(`([{,])(\s*,)+`)
)

// variant is a shape with a choice for each of its knobs.
type variant struct {
	shape   string
	choices map[string]string
}

// turned returns the variant with that many knobs set at random, besides those that have no choice yet.
func (v variant) turned(random *rand.Rand, count int) variant {
	names, choices := knobName.FindAllString(v.shape, -1), map[string]string{}
	maps.Copy(choices, v.choices)
	turned := slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, set := choices[name]; return set })
	for range count {
		turned = append(turned, names[random.IntN(len(names))])
	}
	for _, name := range turned {
		choices[name] = knobs[name[1:]][random.IntN(len(knobs[name[1:]]))]
	}
	return variant{v.shape, choices}
}

func (v variant) String() string {
	return gapInFlow.ReplaceAllString(knobName.ReplaceAllStringFunc(v.shape, func(name string) string { return v.choices[name] }), "$1")
}
