# Every cluster gets web. An inventory service may override a cluster's size.
apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: web}
spec:
  generators:
    - merge:
        mergeKeys: [cluster]
        generators:
          - clusters: {}
          - plugin:
              configMapRef: {name: inventory}
              input: {parameters: {service: web}}
  template:
    metadata: {name: web}
    spec:
      destination: {namespace: plugins-example}
      source:
        path: charts/settings
        helm: {valuesObject: {value: "{{size}}"}}
