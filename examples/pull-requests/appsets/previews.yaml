apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: previews}
spec:
  ephemeral: true
  generators:
    - matrix:
        generators:
          - pullRequest:
              gitea: {api: "https://git.example.test", owner: shop, repo: store}
          - git:
              repoURL: https://git.example.test/shop/store.git
              revision: "{{head_sha}}"
              directories:
                - path: apps/<service>/envs/preview
                  fallback: [apps/<service>/envs/dev]
  template:
    metadata:
      name: "pr-{{number}}-{{service}}"
      annotations: {hubward.io/address: "https://pr-{{number}}.preview.example.test"}
    spec:
      destination: {name: preview, namespace: "pr-{{number}}"}
      source:
        repoURL: https://git.example.test/shop/store.git
        targetRevision: "{{head_sha}}"
        path: "{{path.path}}"
