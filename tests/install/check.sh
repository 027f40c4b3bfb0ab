#!/usr/bin/env bash
# Installs the build in $1, moves the prefix, and uses it from outside with no environment set.
set -euxo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "$0")/outside" "$work"
cd "$work"

prefix="$work/moved prefix"
"$CMAKE" --install "$1" --prefix "$work/first" >/dev/null
mv first "$prefix"
echo "P2 2 1 255 3 4" >image.pgm

read -ra flags <<<"$CXXFLAGS"
"$CXX" "${flags[@]}" -std=c++20 outside/main.cpp -o plain -I"$prefix/include" \
  -L"$prefix/$LIBDIR" -llanefold -Wl,-rpath,"$prefix/$LIBDIR"
env -i ./plain

"$CMAKE" -S outside -B build -DCMAKE_PREFIX_PATH="$prefix"
"$CMAKE" --build build
env -i build/main

if ((WITH_IO)); then
  env -i build/files image.pgm
fi
if ((WITH_CLI)); then
  env -i "$prefix/bin/lanefold" stats image.pgm --json | grep '"sum": 7,'
  env -i "$(command -v ldd)" "$prefix/bin/lanefold" | grep "liblanefold\.so.* => $prefix/"
fi
