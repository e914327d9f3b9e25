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
    - name: Build chartpatch, unless it is on the PATH
      shell: bash
      run: |
        if ! command -v chartpatch > /dev/null; then
          # Built from its own folder, so that the pull request's cargo and rustup settings have no say.
          cd "$GITHUB_ACTION_PATH" || exit
          cargo install --locked --path . --root "$RUNNER_TEMP/chartpatch"
          echo "$RUNNER_TEMP/chartpatch/bin" >> "$GITHUB_PATH"
        fi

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
