east-1: {env: test}
east-2: {env: prod}
west-1: {env: prod}
