apiVersion: v2
name: vllm-multinode
description: A vLLM server for a model that needs several nodes, as a LeaderWorkerSet
type: application
version: 0.1.0
appVersion: v0.20.0
kubeVersion: ">=1.27.0-0"
keywords: [llm, inference, gpu, vllm, leaderworkerset]
