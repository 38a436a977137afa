apiVersion: v1
kind: ConfigMap
metadata: {name: limits}
data: {maxRefund: "500"}
