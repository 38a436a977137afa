resources: [../../../base]
commonAnnotations: {built-for: wishlist}
