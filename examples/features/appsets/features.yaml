apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: features}
spec:
  ephemeral: true
  generators:
    - git:
        directories:
          - path: apps/<service>/envs/ephemeral/<feature>
            fallback: [apps/<service>/envs/dev]
  template:
    metadata: {name: "{{feature}}-{{service}}"}
    spec:
      destination: {name: preview, namespace: "feature-{{feature}}"}
      source: {path: "{{path.path}}"}
