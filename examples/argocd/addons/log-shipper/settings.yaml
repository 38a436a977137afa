apiVersion: v1
kind: ConfigMap
metadata: {name: log-shipper}
data: {level: info}
