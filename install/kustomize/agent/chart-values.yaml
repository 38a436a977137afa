# The chart's values for this base. An overlay gives the Secret hubward-join-token, and may give flags as HUBWARD_
# variables in the ConfigMap hubward-agent.
envFrom: [{configMapRef: {name: hubward-agent, optional: true}}]
