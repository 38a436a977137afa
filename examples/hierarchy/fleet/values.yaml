domain: example.test
