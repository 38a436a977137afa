template: queue
