resources: [../../base]
commonAnnotations: {built-for: dev}
