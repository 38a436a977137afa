{{- /* Helm would never upgrade these if they were in crds/. */}}
{{- if .Values.installCRDs }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $definition := $.Files.Get $path | fromYaml }}
{{- $_ := set $definition.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
