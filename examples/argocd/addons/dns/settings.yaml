apiVersion: v1
kind: ConfigMap
metadata: {name: dns}
data: {upstream: 192.0.2.53}
