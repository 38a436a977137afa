operator: queue-operator
