# The chart's values for this base. An overlay gives flags as HUBWARD_ variables in the ConfigMap hubward-principal.
repo: {url: $(HUBWARD_REPO)}
address: $(HUBWARD_ADDRESS)
envFrom: [{configMapRef: {name: hubward-principal}}]
