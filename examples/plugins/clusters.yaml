east: {size: small, zone: public}
west: {size: small, zone: internal}
