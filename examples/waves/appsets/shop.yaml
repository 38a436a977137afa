apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: shop}
spec:
  generators:
    - clusters: {}
  template:
    metadata: {name: shop}
    spec:
      destination: {name: "{{cluster}}", namespace: shop}
      source:
        path: "waves/{{wave}}"
        helm:
          valuesObject: {host: "{{host}}"}
