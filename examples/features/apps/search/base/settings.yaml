apiVersion: v1
kind: ConfigMap
metadata: {name: search}
data: {listen: ":8080"}
