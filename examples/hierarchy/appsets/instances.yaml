apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: instances}
spec:
  generators:
    - matrix:
        generators:
          - clusters: {}
          - git:
              files:
                - path: "clusters/{{cluster}}/apps/<instance>.yaml"
                  fallback: [fleet/apps/<instance>.yaml]
          - script: {path: tools/operator.star}
  layers:
    - fleet/hosts.tmpl.yaml
    - {path: "templates/{{template}}/defaults.yaml", optional: true}
    - fleet/values.yaml
    - {path: "clusters/{{cluster}}/values.yaml", optional: true}
  template:
    metadata: {name: "{{instance}}"}
    spec:
      destination: {namespace: "{{ .namespace | default .instance }}"}
      dependsOn: "{{ .values.needs | default list }}"
      source:
        path: "templates/{{template}}"
        helm: {valuesObject: "{{values}}"}
