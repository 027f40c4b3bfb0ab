#!/usr/bin/env bash
# Fails if a library exports a name that the public headers lack, or lacks a function of lanefold.h.
#
# Usage: exports.sh INCLUDE_DIR LIBLANEFOLD [LIBRARY...]
set -euo pipefail
export LC_ALL=C
headers=$1
shift

# nm also lists the version that the drop-in's symbols carry.
exported() { nm --dynamic --defined-only --demangle --format=just-symbols "$@" | sed '/^libnpps/d'; }
public_words=$(find "$headers" -type f -exec sed 's|//.*||' {} + | grep -oE '\w+' | sort -u)

status=0
complain() {
  [[ -z $2 ]] || { printf '%s:\n%s\n' "$1" "$2" && status=1; }
}

for library; do
  names=$(exported "$library" | sed -E 's/^(typeinfo|typeinfo name|vtable) for //; s/(\[abi|\().*//')
  complain "$library exports what is not ours" \
    "$(grep -vE '^(lanefold(::|_)|npps)' <<<"$names" || true)"
  # NPP's names are made by macros, and have tests of their own.
  complain "$library exports names that no public header has" \
    "$(sed '/^npps/d' <<<"$names" | grep -oE '\w+' | sort -u | comm -23 - <(echo "$public_words"))"
done

complain "lanefold.h (<) and $1 (>) differ" \
  "$(diff <(grep -oP '\blanefold_\w+(?=\()' "$headers/lanefold/lanefold.h" | sort -u) \
    <(exported "$1" | grep '^lanefold_' | sort))"
exit "$status"
