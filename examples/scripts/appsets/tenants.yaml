apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: tenants}
spec:
  generators:
    - script: {path: tools/tenants.star, input: {parameters: {domain: example.test}}}
  template:
    metadata: {name: "{{tenant}}"}
    spec:
      destination: {name: "{{cluster}}", namespace: "{{tenant}}"}
      source:
        path: charts/settings
        helm: {valuesObject: "{{values}}"}
