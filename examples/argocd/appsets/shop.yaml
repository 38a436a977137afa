apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop, namespace: argocd}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - clusters: {}
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        - matchExpressions: [{key: env, operator: In, values: [staging]}]
        - matchExpressions: [{key: env, operator: In, values: [prod]}]
          maxUpdate: 25%
  template:
    metadata:
      name: "{{.name}}-shop"
      labels: {env: "{{.metadata.labels.env}}"}
    spec:
      project: default
      destination: {name: "{{.name}}", namespace: storefront}
      source:
        repoURL: https://git.example.test/fleet.git
        targetRevision: HEAD
        path: charts/shop
        helm:
          releaseName: shop
          values: |
            env: {{.metadata.labels.env}}
      syncPolicy:
        syncOptions: [CreateNamespace=true]
  templatePatch: |
    {{- with index .metadata "annotations" }}
    spec:
      source:
        helm:
          parameters: [{name: domain, value: "{{ .domain }}"}]
    {{- end }}
