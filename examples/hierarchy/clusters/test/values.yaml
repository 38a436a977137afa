domain: lab.example.test
