acme:
  regions: [us, eu]
  values: {replicas: 3}
globex:
  regions: [eu]
