apiVersion: hubward.io/v1alpha1
kind: Project
metadata: {name: search}
spec:
  documents:
    - {path: "teams/search/**"}
  sourcePaths: [charts]
  permit: {namespaces: [search]}
