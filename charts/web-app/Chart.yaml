apiVersion: v2
name: web-app
description: An HTTP service, with extra containers that inherit from the main one
type: application
version: 1.0.0
appVersion: 1.28-alpine
kubeVersion: ">=1.27.0-0"
keywords: [web, http]
