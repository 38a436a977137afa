resources: [../../base]
commonAnnotations: {built-for: prod}
