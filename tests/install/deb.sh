#!/usr/bin/env bash
# Packs the build in $1 as a .deb, unpacks that, and compares two files with the command in it.
set -euxo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$CPACK" --config "$1/CPackConfig.cmake" -B "$work"
depends=$(dpkg-deb --field lanefold_*.deb Depends)
for package in libc6 libstdc++6 libhwy libsleef libsndfile libzip libhdf5 libgraphicsmagick; do
  [[ $depends == *"$package"* ]]
done

dpkg-deb --extract lanefold_*.deb root
test -f root/usr/include/lanefold/lanefold.h
env -i "$(command -v ldd)" root/usr/bin/lanefold | grep "liblanefold\.so.* => $(pwd -P)/root/"

echo "P2 2 1 255 3 4" >want.pgm
echo "P2 2 1 255 3 9" >got.pgm
status=0
env -i root/usr/bin/lanefold compare want.pgm got.pgm --json >report.json || status=$?
((status == 1))
grep '"max_error": 5,' report.json
