# The legacy format, which both Helm 3 and Helm 4 load.
name: chartpatch
version: 0.1.0
usage: Keep patched copies of upstream charts in git
description: Vendor charts with patches, and check that the tracked tree is upstream plus those patches.
command: $HELM_PLUGIN_DIR/bin/chartpatch
hooks:
  # A release archive comes with the program; a checkout has to build it.
  install: cd "$HELM_PLUGIN_DIR" && if [ -f Cargo.toml ]; then cargo install --locked --force --path . --root .; fi
  update: cd "$HELM_PLUGIN_DIR" && if [ -f Cargo.toml ]; then cargo install --locked --force --path . --root .; fi
