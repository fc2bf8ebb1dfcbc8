#!/bin/sh
# Each example's printed IR must read back to the same text, and its layout IR must compile to the same PTX.
# usage: round_trip.sh TILEC EXAMPLES
set -eu

tilec=$1
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

for example in "$2"/*.tile; do
    kernels=$("$tilec" list "$example" | sed -n 's/ .*\[default launch\]$//p')
    test -n "$kernels"
    for kernel in $kernels; do
        echo "$kernel"
        for stage in ir layouts ptx; do
            "$tilec" compile "$example" -k "$kernel" --no-cache --arch sm_90a --emit $stage -o "$folder/$stage"
        done
        for stage in ir layouts; do
            "$tilec" compile "$folder/$stage" --no-cache --emit $stage | cmp - "$folder/$stage"
        done
        "$tilec" compile "$folder/layouts" --no-cache | cmp - "$folder/ptx"
    done
done
