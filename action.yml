name: chartpatch
description: Fail when a vendored Helm chart is not upstream plus its patches

inputs:
  paths:
    description: The folders to check, separated by spaces or line ends
    default: .
  strict:
    description: Fail on warnings too
    default: "false"
  review-base:
    description: Add `chartpatch review` against this revision to the step summary; needs `fetch-depth` 0
    default: ""
  render:
    description: Include the rendered objects in that review; needs helm
    default: "false"

runs:
  using: composite
  steps:
    - name: Download chartpatch, unless it is on the PATH
      id: download
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/.ci/action" download

    - name: Restore an earlier build
      id: restore
      if: ${{ steps.download.outputs.build-key != '' }}
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/chartpatch
        key: ${{ steps.download.outputs.build-key }}

    - name: Build
      if: ${{ steps.download.outputs.build-key != '' && steps.restore.outputs.cache-hit != 'true' }}
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.ci/action" build

    # Now, as actions/cache by itself would save nothing after a check that fails.
    - name: Save the build
      if: ${{ steps.download.outputs.build-key != '' && steps.restore.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/chartpatch
        key: ${{ steps.download.outputs.build-key }}

    - name: Check
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        STRICT: ${{ inputs.strict }}
      run: |
        read -r -d '' -a folders <<< "$PATHS" || true
        flags=(--fresh --format github)
        if [ "$STRICT" = true ]; then flags+=(--strict); fi
        chartpatch check "${flags[@]}" -- "${folders[@]}"

    - name: Review
      if: ${{ !cancelled() && inputs.review-base != '' }}
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        BASE: ${{ inputs.review-base }}
        RENDER: ${{ inputs.render }}
      run: |
        read -r -d '' -a folders <<< "$PATHS" || true
        flags=("--base=$BASE")
        if [ "$RENDER" = true ]; then flags+=(--render); fi
        chartpatch review "${flags[@]}" -- "${folders[@]}" >> "$GITHUB_STEP_SUMMARY"
