# Every check that needs no GPU. Kernels are compiled here, and run by scripts/test-gpu.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # pip and FetchContent clone this checkout
          persist-credentials: false
      - name: Make room for the CUDA toolkit
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Build the image
        run: docker build --tag rowpart-ci .github
      - uses: actions/cache@v4
        with:
          path: build/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - name: Run the checks
        run: docker run --rm --shm-size 1g --volume "$PWD:/rowpart" rowpart-ci /rowpart/.ci/run
