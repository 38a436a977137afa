apiVersion: v1
kind: ConfigMap
metadata: {name: cart}
data: {listen: ":8080"}
