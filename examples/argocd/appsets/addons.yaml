apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: addons, namespace: argocd}
spec:
  generators:
    - matrix:
        generators:
          - clusters: {}
          - git:
              repoURL: https://git.example.test/fleet.git
              revision: HEAD
              directories: [{path: addons/*}]
  template:
    metadata: {name: "{{name}}-{{path.basename}}"}
    spec:
      project: default
      destination: {server: "{{server}}", namespace: "{{path.basename}}"}
      source: {repoURL: https://git.example.test/fleet.git, targetRevision: HEAD, path: "{{path}}"}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        syncOptions: [CreateNamespace=true]
