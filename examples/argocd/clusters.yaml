stage-1:
  server: https://stage-1.example.test
  env: staging
prod-1:
  server: https://prod-1.example.test
  env: prod
  annotations: {domain: shop.example.test}
