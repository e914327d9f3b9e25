name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {os: ubuntu-22.04, name: linux-amd64}
          - {os: ubuntu-22.04-arm, name: linux-arm64}
          - {os: macos-15-intel, name: darwin-amd64}
          - {os: macos-latest, name: darwin-arm64}
          - {os: windows-latest, name: windows-amd64}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - name: Build, try on the example, and pack
        shell: bash
        env:
          NAME: ${{ matrix.name }}
        run: bash .ci/pack "chartpatch-$GITHUB_REF_NAME-$NAME.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: chartpatch-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum chartpatch-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes chartpatch-*.tar.gz SHA256SUMS
