apiVersion: v2
name: hubward-principal
description: Hubward's principal, which serves a control repo to the agents of a fleet
version: 0.1.0
kubeVersion: ">=1.30.0-0"
