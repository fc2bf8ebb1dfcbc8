#!/bin/bash
# usage: file_check.sh TILEC FILECHECK PTXAS FILE
#
# Runs tilec on FILE once for each comment of these forms, and has FileCheck match what it prints with the comments
# that start with PREFIX:
#
#   COMPILE PREFIX ARGUMENT...   `tilec compile` must succeed; if it prints PTX, so must PTXAS, unless that is empty
#   REFUSE PREFIX ARGUMENT...    `tilec compile` must fail with status 1
#   SIMULATE PREFIX ARGUMENT...  `tilec run` on the simulator must succeed
#
# The architecture is sm_90a unless the arguments name another.
set -euo pipefail
tilec=$1 filecheck=$2 ptxas=$3 file=$4
output=$(mktemp)
trap 'rm -f "$output"' EXIT

commands=$(sed -nE 's@^(#|//) (COMPILE|REFUSE|SIMULATE) @\2 @p' "$file")
while read -r kind prefix rest; do
    read -ra arguments <<<"--no-cache $rest"
    [[ $rest == *--arch* ]] || arguments+=(--arch sm_90a)
    echo "$kind $prefix $rest"
    case $kind in
    COMPILE)
        "$tilec" compile "$file" "${arguments[@]}" >"$output"
        target=$(sed -n 's/^\.target //p' "$output")
        if [[ $ptxas && $target ]]; then
            "$ptxas" -O0 -arch "$target" "$output" -o /dev/null
        fi
        ;;
    REFUSE)
        status=0
        "$tilec" compile "$file" "${arguments[@]}" >"$output" 2>&1 || status=$?
        [[ $status == 1 ]] || { echo "the status was $status, not 1"; exit 1; }
        ;;
    SIMULATE) "$tilec" run "$file" --device sim "${arguments[@]}" >"$output" 2>&1 || { cat "$output"; exit 1; } ;;
    *) echo "the file has no line such as '# COMPILE CHECK x=*fp32': see $0"; exit 1 ;;
    esac
    "$filecheck" --check-prefix "$prefix" "$file" <"$output"
done <<<"$commands"
