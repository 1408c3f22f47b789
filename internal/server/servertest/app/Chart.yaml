apiVersion: v2
name: app
description: A chart with one of each thing that an operation must cope with.
version: 1.0.0
