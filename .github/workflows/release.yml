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
          - {os: ubuntu-24.04, name: linux-amd64}
          - {os: ubuntu-24.04-arm, name: linux-arm64}
          - {os: macos-26-intel, name: darwin-amd64}
          - {os: macos-26, name: darwin-arm64}
          - {os: windows-2025, name: windows-amd64}
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - name: Require the tag that the action will look for
        shell: bash
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "version: ${GITHUB_REF_NAME#v}" plugin.yaml
      - name: Install musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          rustup target add "$(uname -m)-unknown-linux-musl"
          echo TARGET_CC=musl-gcc >> "$GITHUB_ENV"
      - name: Build, try on the example, and pack
        shell: bash
        env:
          NAME: ${{ matrix.name }}
        run: bash .ci/pack "chartpatch-$GITHUB_REF_NAME-$NAME.tar.gz"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: chartpatch-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          bash .ci/action source-id > SOURCE_ID
          sha256sum chartpatch-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes chartpatch-*.tar.gz SHA256SUMS SOURCE_ID
