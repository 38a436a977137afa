apiVersion: hubward.io/v1alpha1
kind: ControlRepo
spec:
  repoURLs: [https://git.example.test/fleet.git]
