#!/usr/bin/env bash
# Bundles examples/bundle, and holds it against the JIT on this GPU. Arguments go to the program: see its source.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
cuda=${CUDA_HOME:-/usr/local/cuda}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$root/build/tilec" bundle "$root/examples/bundle/mlp.json" -o "$folder/mlp" --arch sm_80 --arch sm_90a
# shellcheck disable=SC2086
cc -O2 -xc "$root/bench/bundle_cost.c.in" -xnone "$folder/mlp.c" -I"$folder" -I"$root/include" -I"$cuda/include" \
    -L"$root/build" -Wl,-rpath,"$root/build" -ltilec ${DRIVER:--l:libcuda.so.1} -Wl,--wrap=cuLaunchKernel -o "$folder/cost"
for _ in 1 2 3 4; do "$folder/cost"; done # a first call comes once a process
"$folder/cost" "$root/examples/bundle/mlp.tile" "$@"
