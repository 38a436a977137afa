//go:build upgrade

package e2e

import "fmt"

// hookedChart has a random password and certificate, a workload with their checksum, one that restarts with each
// revision, and a hook for each phase.
var hookedChart = files{
	"chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
	"chart/templates/secret.yaml": `{{ $password := randAlphaNum 16 }}
{{- $pair := genSignedCert "db" nil (list "db") 365 (genCA "ca" 365) }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData:
  password: {{ quote $password }}
  url: db://app:{{ $password }}@db/shop
  users: {{ htpasswd "app" $password }}
  key: {{ uuidv4 | sha256sum | quote }}
  tls.crt: {{ quote $pair.Cert }}
  tls.key: {{ quote $pair.Key }}
`,
	"chart/templates/all.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-db}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}-db}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}-db}
      annotations: {checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }}}
    spec: {containers: [{name: db, image: db}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {value: "{{ .Values.value }} in revision {{ .Release.Revision }}"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {restart: {{ randAlphaNum 8 | quote }}}
    spec: {containers: [{name: server, image: server}]}
{{- range list "pre-install" "post-upgrade" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  annotations: {helm.sh/hook: {{ . }}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}}}
{{- end }}
`,
}

// setOnEveryCluster returns an AppSet of one app, given the fields of its own spec and of the app's.
func setOnEveryCluster(name, setFields, appFields string) files {
	return files{"appsets/" + name + ".yaml": fmt.Sprintf(`apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: %[1]s}
spec: {generators: [{clusters: {}}], template: {metadata: {name: %[1]s}, spec: {destination: {namespace: $NS}, %[3]s}}, %[2]s}
`, name, setFields, appFields)}
}

func hookedSet(name, value, project string) files {
	return setOnEveryCluster(name, "", fmt.Sprintf("project: %s, source: {path: chart, helm: {valuesObject: {value: %q}}}", project, value))
}

func plainSet(name, value string) files {
	return configMapApp(name, value).with(setOnEveryCluster(name, "", "source: {path: apps/"+name+"}"))
}

func manualSet(name, value string) files {
	return configMapApp(name, value).with(setOnEveryCluster(name, "", "source: {path: apps/"+name+"}, syncPolicy: {manual: true}"))
}

// twoWaveSet goes to east and then to west. Each wave takes further fields.
func twoWaveSet(name, value, canary, prod string) files {
	rollout := fmt.Sprintf("rollout: {waves: [{name: canary, selector: {matchLabels: {cluster: east}}, %s}, {name: prod, selector: {matchLabels: {cluster: west}}, %s}]}", canary, prod)
	return configMapApp(name, value).with(setOnEveryCluster(name, rollout, "source: {path: apps/"+name+"}"))
}

// reportsApp is on west alone, and is held while its path is wrong.
func reportsApp(value, path string) files {
	return configMapApp("reports", value).with(files{"appsets/reports.yaml": `apiVersion: hubward.io/v1alpha1
kind: App
metadata: {name: reports}
spec: {destination: {name: west, namespace: $NS}, source: {path: ` + path + `}}
`})
}
