preview: {}
