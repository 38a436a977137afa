apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: stacks}
spec:
  ephemeral: true
  generators:
    - matrix:
        generators:
          - list: {elements: [{changed: cart}, {changed: search}]}
          - pullRequest:
              gitea: {api: "https://git.example.test", owner: shop, repo: "{{changed}}"}
          - list: {elements: [{service: cart}, {service: search}]}
  template:
    metadata:
      name: "{{branch_slug}}-{{service}}"
      annotations: {hubward.io/address: "https://{{branch_slug}}.preview.example.test"}
    spec:
      destination: {name: preview, namespace: "stack-{{branch_slug}}"}
      source:
        repoURL: "https://git.example.test/shop/{{service}}.git"
        targetRevision: "{{branch}}"
        fallbackRevisions: [main]
        path: deploy
