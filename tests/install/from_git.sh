#!/usr/bin/env bash
# Builds the project as a user does from a git URL, and runs the main job on what that gives.
#
# Usage: from_git.sh cmake | from_git.sh wheel PYTHON
set -euxo pipefail

here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The repository has the working tree as it is, committed or not.
unset "${!GIT_@}"
git init --quiet --initial-branch main repository
tree=(git --git-dir "$work/repository/.git" --work-tree "$here/../..")
"${tree[@]}" add --all
"${tree[@]}" -c user.name=test -c user.email=test commit --quiet --message test
url=file://$work/repository

# These test the routes, not the kernels, so they build unoptimised and for one instruction set.
export CXXFLAGS=-DHWY_COMPILE_ONLY_STATIC
# A compiler cache then sees the same relative paths in every run. It also sees the same in both
# routes, so the library is compiled once: each builds in the folder `build` of its sources, and Make,
# unlike Ninja, runs the compiler from there.
export CCACHE_BASEDIR=$work TMPDIR=$work CMAKE_GENERATOR="Unix Makefiles"
export CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
if [[ $1 == cmake ]]; then
  cp -r "$here/outside" .
  cmake -S outside -B build -DLANEFOLD_URL="$url" -DCMAKE_BUILD_TYPE=None
  cmake --build build
  env -i build/main
  exit
fi

"$2" -m venv clean
# A constraint may not name extras.
sed 's/\[.*\]//' "$here"/../python/requirements*.txt >pins.txt
export PIP_{,BUILD_}CONSTRAINT="$work/pins.txt"
clean/bin/pip wheel --quiet --no-deps --config-settings cmake.build-type=None \
  --config-settings build-dir=build "git+$url"
clean/bin/pip install --quiet lanefold-*.whl
package=$(realpath clean/lib/python*/site-packages/lanefold)
ldd "$package"/_core*.so >libraries
for library in liblanefold libhwy libsleef; do
  grep "$library.* => $package/" libraries
done
[[ $(<libraries) != *libmpi* ]]
env -i clean/bin/python -c '
import numpy as np, lanefold as lf
report = lf.compare(np.uint8([3, 4]), np.uint8([3, 9]))
assert (report.mismatches, report.max_error) == (1, 5), report'

# The readers and the command need nothing but the package and what every Linux has.
ldd "$package"/{lanefold,*lanefold_io*,_files.*.so} >libraries
if grep ' => ' libraries | grep -vF "$package/" | grep -vE 'lib(c|m|mvec|resolv|stdc\+\+|gcc_s|z)\.so'; then
  exit 1
fi
"$2" -c 'import h5py; h5py.File("want.h5", "w")["x"] = [[3, 4]]'
echo "P2 2 1 255 3 4" >image.pgm
env -i clean/bin/python -c '
import numpy as np, lanefold as lf
np.savez_compressed("got.npz", x=lf.load("image.pgm"))
assert lf.compare(lf.load("want.h5"), lf.load("got.npz")).ok'
env -i clean/bin/lanefold compare want.h5 got.npz
env -i clean/bin/python -m lanefold compare want.h5:x image.pgm
