apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata:
  name: bench
spec:
  generators:
    - matrix:
        generators:
          - clusters: {}
          - git:
              directories:
                - path: charts/<chart>
  template:
    metadata:
      name: "{{chart}}"
    spec:
      destination:
        namespace: bench
      source:
        path: "charts/{{chart}}"
        helm:
          valuesObject:
            place: "{{cluster}}.{{zone}}"
