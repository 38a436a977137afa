apiVersion: v2
name: hubward-agent
description: Hubward's agent, which keeps one workload cluster at what the principal says
version: 0.1.0
kubeVersion: ">=1.30.0-0"
