apiVersion: v2
name: shop
description: The shop, as the early wave runs it
version: 2.0.0
appVersion: "2.0.0"
