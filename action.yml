name: Berth check
description: Check that a Helm release will run, and show the findings in code scanning
inputs:
  release:
    description: The release's name
    required: true
  chart:
    description: A folder, an archive, oci://… or repo/name
    required: true
  args:
    description: More arguments for berth check, quoted as in a shell, such as -n team -f values.yaml --snapshot cluster.yaml --strict --accept values/dropped
    default: --offline
  upload:
    description: "Whether to upload the SARIF file, which needs the permission security-events: write"
    default: "true"
outputs:
  sarif:
    description: The path of the SARIF file
    value: ${{ steps.check.outputs.sarif }}
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: echo "digest=$(find . -type f -print0 | sort -z | xargs -0 shasum | shasum | cut -c1-40)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/berth
        key: berth-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: go build -ldflags='-s -w' -o "$RUNNER_TEMP/berth/" ./cmd/berth
    - id: check
      shell: bash
      env:
        RELEASE: ${{ inputs.release }}
        CHART: ${{ inputs.chart }}
        ARGS: ${{ inputs.args }}
      run: PATH="$RUNNER_TEMP/berth:$PATH" "$GITHUB_ACTION_PATH/scripts/action-check"
    - if: ${{ !cancelled() && inputs.upload == 'true' && steps.check.outputs.sarif }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}
        category: berth-${{ inputs.release }}
