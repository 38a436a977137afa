east: {region: us, backups: nightly}
west: {region: us}
north: {region: eu, backups: hourly}
