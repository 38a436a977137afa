host: "{{instance}}.{{env}}.{{values.domain}}"
url: "https://{{values.host}}"
