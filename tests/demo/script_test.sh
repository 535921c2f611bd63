#!/usr/bin/env bash
# What scripts/demo configures for each kind of GPU, with the tools faked: script_test.sh ROOT
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp -r "$1/scripts" "$work"
mkdir -p "$work/bin" "$work/build/default"

fake() {
  printf '#!/bin/sh\n%s\n' "$2" >"$work/$1"
  chmod +x "$work/$1"
}
fake bin/dpkg-query 'echo ii'
fake bin/cmake 'echo cmake "$@"'
fake bin/nvcc 'printf "sm_%s\n" 61 70 75 86 90'
fake build/default/rowpart-gbdt true

# The first argument is what nvidia-smi does, and the others must be in the output.
expect() {
  fake bin/nvidia-smi "$1"
  local output wanted
  output=$(PATH=$work/bin:$PATH env -u CUDAARCHS -u CUDACXX "$work/scripts/demo" 2>&1)
  for wanted in "${@:2}"; do
    [[ $output == *"$wanted"* ]] && continue
    printf 'With nvidia-smi as "%s", this lacks "%s":\n%s\n' "$1" "$wanted" "$output"
    exit 1
  done
}
expect 'echo 6.1' -DROWPART_CUDA=OFF 'CPU only' 'compute capability 6.1' 7.5
expect 'echo 7.0; echo 8.6' 'ARCHITECTURES=86-real -DROWPART_CUDA=AUTO'
expect 'echo 7.5' 'ARCHITECTURES=75-real -DROWPART_CUDA=AUTO'
expect 'echo 12.0' 'ARCHITECTURES=75 -DROWPART_CUDA=AUTO'
expect 'echo "No driver is loaded"; exit 9' -DROWPART_CUDA=OFF 'CPU only' 'No driver is loaded'
