apiVersion: hubward.io/v1alpha1
kind: ControlRepo
spec:
  clusterMap:
    - fleet/generated.json
    - {path: fleet/overrides.yaml, overrideOnly: true}
