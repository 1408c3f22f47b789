# Berth as a Helm plugin, in the format that both Helm 3 and Helm 4 read.
name: berth
version: 0.0.0
usage: Know whether a release will run, before applying it
description: Run Berth with Helm's kubeconfig, namespace and repositories, as in `helm berth check RELEASE CHART`.
platformCommand:
  - os: windows
    command: ${HELM_PLUGIN_DIR}\berth.exe
  - command: ${HELM_PLUGIN_DIR}/berth
# A clone has to build the program. A release archive brings it.
hooks:
  install: cd "$HELM_PLUGIN_DIR" && go build -ldflags='-s -w' -o . ./cmd/berth
  update: cd "$HELM_PLUGIN_DIR" && go build -ldflags='-s -w' -o . ./cmd/berth
