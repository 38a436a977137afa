apiVersion: v1
kind: ConfigMap
metadata: {name: contacts}
data: {oncall: platform@example.test}
