template: gateway
values: {host: www.example.test}
