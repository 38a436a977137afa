apiVersion: v1
kind: ConfigMap
metadata: {name: billing}
data: {listen: ":8080"}
