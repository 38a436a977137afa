apiVersion: v2
name: shop
description: The shop, as the late wave runs it
version: 1.0.0
appVersion: "1.0.0"
