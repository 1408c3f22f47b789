apiVersion: v2
name: vllm-serve
description: A vLLM model server with an OpenAI-compatible API
type: application
version: 0.6.0
appVersion: v0.11.0
kubeVersion: ">=1.27.0-0"
keywords: [llm, inference, gpu, vllm]
