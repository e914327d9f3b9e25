# pre-commit passes no deleted files to a hook, so both always run, on git's index as a whole.
- id: chartpatch
  name: chartpatch
  description: Check that vendored charts are upstream plus their patches. Builds chartpatch with cargo.
  entry: chartpatch check --staged --offline --allow-no-packages -q
  language: rust
  always_run: true
  pass_filenames: false

- id: chartpatch-system
  name: chartpatch
  description: The same, with the chartpatch that is on the PATH.
  entry: chartpatch check --staged --offline --allow-no-packages -q
  language: system
  always_run: true
  pass_filenames: false
