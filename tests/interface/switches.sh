#!/usr/bin/env bash
# Fails if a switch has a default, which would hide a forgotten case from the compiler. One that is
# not over an enumeration of ours says what it is over. Run it at the top of the checkout.
set -euo pipefail

found=$(grep -rnE '^\s*default:' include src bindings tools | grep -v '// of a' || true)
[[ -z $found ]] || { echo "$found" && exit 1; }
