# One app for each row that the generators give: here, for each cluster of the map.
apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata:
  name: hello
spec:
  generators:
    - clusters: {} # or {selector: {matchLabels: {env: prod}}}
  template:
    metadata:
      name: hello
    spec:
      destination:
        namespace: hello
      source:
        path: charts/hello # a chart, a kustomization or plain manifests
        helm:
          valuesObject:
            greeting: "Hello from {{cluster}}"
            replicas: "{{ .replicas | default 1 }}"
