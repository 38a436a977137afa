# This file is optional. It says where the cluster map and the AppSets are.
apiVersion: hubward.io/v1alpha1
kind: ControlRepo
spec:
  clusterMap: [clusters.yaml] # later files override earlier ones, key by key
  appSets: ["appsets/**"]
