apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 2
  # Kubernetes calls a Deployment failed after this long without progress. The default is ten minutes.
  progressDeadlineSeconds: 20
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: web
          image: registry.example.test/search:v1
