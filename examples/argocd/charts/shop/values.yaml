env: development
domain: test.example.test
