# The legacy format, which both Helm 3 and Helm 4 load.
name: chartpatch
version: 0.1.0
usage: Keep patched copies of upstream charts in git
description: Vendor charts with patches, and check that the tracked tree is upstream plus those patches.
platformCommand:
  - command: $HELM_PLUGIN_DIR/bin/chartpatch
  # Older releases of Helm 3 skip an entry that has no `os`.
  - os: linux
    command: $HELM_PLUGIN_DIR/bin/chartpatch
  - os: darwin
    command: $HELM_PLUGIN_DIR/bin/chartpatch
  - os: windows
    command: $HELM_PLUGIN_DIR/bin/chartpatch.exe
hooks:
  # Only a checkout has to build the program. `.ci/pack` cuts this file off at `hooks`, so that a
  # release needs no `sh`.
  install: cd "$HELM_PLUGIN_DIR" && cargo install --locked --force --path . --root .
  update: cd "$HELM_PLUGIN_DIR" && cargo install --locked --force --path . --root .
