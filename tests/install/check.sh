#!/usr/bin/env bash
# Installs the build in $1, moves the prefix, and uses it from outside with no environment set.
set -euxo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "$0")/outside" "$work"
cp "$(dirname "$0")"/../{../examples/{gain_control.c,heat.f90},npp/{program,old_program,old_toolkit}.c} "$work"
cd "$work"

prefix="$work/moved prefix"
"$CMAKE" --install "$1" --prefix "$work/first" >/dev/null
mv first "$prefix"
echo "P2 2 1 255 3 4" >image.pgm

read -ra flags <<<"$CXXFLAGS"
# with_pkg_config MODULE COMPILER ARGUMENT...: builds ./plain. xargs undoes pkg-config's escapes.
with_pkg_config() {
  PKG_CONFIG_LIBDIR="$prefix/$LIBDIR/pkgconfig" pkg-config --cflags --libs "$1" |
    xargs "${@:2}" "${flags[@]}" -o plain
}
with_pkg_config lanefold "$CC" -std=c99 gain_control.c
env -i ./plain
with_pkg_config lanefold gfortran -std=f2008 -Wall -Werror heat.f90
env -i ./plain
if ((WITH_NPPS)); then
  with_pkg_config lanefold-npps "$CC" -std=c99 program.c
  env -i ./plain
  with_pkg_config lanefold-npps "$CC" -std=c99 -DAS_cudart -DHIDDEN old_program.c old_toolkit.c
  env -i ./plain -3 0
fi

"$CMAKE" -S outside -B build -DCMAKE_PREFIX_PATH="$prefix"
"$CMAKE" --build build
env -i build/main
if "$CMAKE" -S outside -B build -DWANTED=tpu 2>refusal; then exit 1; fi
tr -s ' \n' ' ' <refusal | grep "has no component 'tpu'; it has lanefold"
"$CMAKE" -S outside -B build -DWANTED="OPTIONAL_COMPONENTS;tpu"

if ((WITH_IO)); then
  env -i build/files image.pgm
  with_pkg_config lanefold-io "$CXX" -std=c++20 outside/files.cpp
  env -i ./plain image.pgm
fi
if ((WITH_MPI)); then
  [[ $(ldd build/main) != *libmpi* ]]
  build/ranks
  with_pkg_config lanefold-mpi "$MPICXX" -std=c++20 outside/ranks.cpp
  ./plain
fi
if ((WITH_CLI)); then
  env -i "$prefix/bin/lanefold" stats image.pgm --json | grep '"sum": 7,'
  env -i "$(command -v ldd)" "$prefix/bin/lanefold" | grep "liblanefold\.so.* => $prefix/"
fi
