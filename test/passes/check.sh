#!/bin/sh
# usage: check.sh TILEC FILECHECK CASE
set -euf

output=$(sed -n 's|^[#/]* RUN: ||p' "$3" | while read -r arguments; do
    # shellcheck disable=SC2086
    "$1" compile "$3" --no-cache $arguments || exit
done)
printf '%s\n' "$output" | "$2" "$3"
