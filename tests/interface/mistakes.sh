#!/usr/bin/env bash
# Each statement of mistakes.tsv must be refused, with its remedy in the first lines of the message.
#
# Usage: mistakes.sh COMPILER INCLUDE_DIR
set -euo pipefail
longest=12
source=$(mktemp --suffix .cpp)
trap 'rm -f "$source"' EXIT

status=0
while IFS=$'\t' read -r statement remedy; do
  cat >"$source" <<TEXT
#include <lanefold/lanefold.hpp>
namespace lf = lanefold;
void f(std::vector<float>& values, lf::View<float> x, lf::View<int> counts) { $statement }
TEXT
  if message=$("$1" -std=c++20 -fsyntax-only -Werror -I "$2" "$source" 2>&1) ||
    [[ $(head -n "$longest" <<<"$message") != *"$remedy"* ]]; then
    printf '%s\nwas not refused with "%s":\n%s\n\n' "$statement" "$remedy" "$message"
    status=1
  fi
done <"$(dirname "$0")/mistakes.tsv"
exit "$status"
