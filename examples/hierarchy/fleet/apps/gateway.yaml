template: gateway
