prod: {env: prod}
test: {env: test}
