template: queue-operator
