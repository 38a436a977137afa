apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: branches}
spec:
  ephemeral: true
  generators:
    - matrix:
        generators:
          - git:
              repoURLs:
                - https://git.example.test/cart.git
                - https://git.example.test/search.git
              branches: [{pattern: "ephemeral/<feature>"}]
          - list:
              elements:
                - {service: cart, repo: "https://git.example.test/cart.git"}
                - {service: search, repo: "https://git.example.test/search.git"}
  template:
    metadata: {name: "{{ .feature | normalize }}-{{service}}"}
    spec:
      destination: {name: preview, namespace: "branch-{{ .feature | slugify }}"}
      source:
        repoURL: "{{repo}}"
        targetRevision: "{{branch}}"
        fallbackRevisions: [dev]
        path: deploy
