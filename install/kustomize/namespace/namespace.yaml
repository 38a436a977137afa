apiVersion: v1
kind: Namespace
metadata:
  name: hubward
  labels:
    pod-security.kubernetes.io/enforce: restricted
