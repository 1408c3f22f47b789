apiVersion: v2
name: torch-train
description: A PyTorch training job over several nodes, which waits its turn in a queue of Kueue's
type: application
version: 0.1.0
appVersion: 2.9.1-cuda12.8-cudnn9-runtime
kubeVersion: ">=1.29.0-0"
keywords: [training, gpu, pytorch, kueue]
