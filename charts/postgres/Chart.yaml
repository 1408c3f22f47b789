apiVersion: v2
name: postgres
description: One PostgreSQL server on a volume of its own
type: application
version: 1.0.0
appVersion: "17.6"
kubeVersion: ">=1.27.0-0"
keywords: [database, sql, postgresql]
