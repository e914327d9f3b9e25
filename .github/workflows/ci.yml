name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      # The tests compare the docs with real output, line ends included.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - run: cargo test --locked --no-fail-fast

  everything:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: bash .ci/run

  example:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: ./
        with:
          strict: true
          # A push has no base, and gets no review.
          review-base: ${{ github.base_ref && format('origin/{0}', github.base_ref) }}
