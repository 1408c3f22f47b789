apiVersion: v2
name: berth
description: Deploy Helm charts into workspaces, and know beforehand whether they will run
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
