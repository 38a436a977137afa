# The cluster map: each cluster's name, and any keys that AppSets select on or fill in.
staging:
  env: staging
  replicas: 1
production:
  env: prod
  replicas: 2
