greeting: Hello from the late wave
replicas: 1
host: shop.example.test
