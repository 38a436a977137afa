greeting: Hello from the early wave
replicas: 1
host: shop.example.test
