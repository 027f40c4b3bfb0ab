# shellcheck shell=bash
# What the scripts share: the packages, the caches, the build and the timing of stages.
#
# LANEFOLD_BUILD_DIR replaces the build folder, LANEFOLD_CHECK_CACHE the folder of caches, and
# CMAKE_BUILD_PARALLEL_LEVEL the number of jobs.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=$(realpath -m "${LANEFOLD_BUILD_DIR:-$root/build/release}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
cache=$(realpath -m "${LANEFOLD_CHECK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lanefold-checks}")
# Tests run in folders of their own.
if [[ -n ${LANEFOLD_SAMPLES:-} ]]; then
  LANEFOLD_SAMPLES=$(realpath "$LANEFOLD_SAMPLES")
fi

# Every cache goes by content and lies outside the checkout, so it serves a fresh clone too. Objects
# that use clang's precompiled headers serve only a clone at the same path.
export CMAKE_{C,CXX,CUDA}_COMPILER_LAUNCHER=ccache
export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
# Without this, every compilation hashes its precompiled header anew.
export CCACHE_INODECACHE=1
# Precompiled headers need these, and with clang the asan preset's -fno-pch-timestamp.
# No source uses __DATE__ or __TIME__.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
export POCL_CACHE_DIR=$cache/pocl LANEFOLD_CACHE_DIR=$cache/kernels MYPY_CACHE_DIR=$cache/mypy

# By their names on Debian and Ubuntu.
declare -A packages=(
  [build]="g++ ccache cmake ninja-build pkg-config libhwy-dev libsleef-dev libxbyak-dev
           libsndfile1-dev libflac-dev libpng-dev libgraphicsmagick1-dev libzip-dev libhdf5-dev
           nlohmann-json3-dev libcli11-dev"
  [test]="git make gfortran libeigen3-dev libgtest-dev libgmock-dev libmpfr-dev zlib1g-dev ocl-icd-opencl-dev pocl-opencl-icd"
  [mpi]="libopenmpi-dev openmpi-bin"
  [python]="python3-dev python3-venv"
  [bench]="libopenblas-dev libtbb-dev"
  [sanitizers]="clang libclang-rt-dev"
  [aarch64]="g++-aarch64-linux-gnu qemu-user ccache cmake ninja-build pkg-config"
  [lint]="git clang-format clang-tidy-22 shellcheck python3-venv"
)

# install_packages GROUP...: installs those that are missing.
install_packages() {
  local group package wanted=() missing=() as_root=()
  for group in "$@"; do
    for package in ${packages[$group]}; do wanted+=("$package"); done
  done
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install the equivalents of: ${wanted[*]}"
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing the system packages that are missing: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# install_python_packages LIST...: sets $python to an interpreter that has the packages in these
# files of tests/python.
install_python_packages() {
  local list folder=$cache/python
  python=$folder/bin/python
  [[ -x $python ]] || python3 -m venv --clear "$folder"
  for list in "$@"; do
    cmp -s "$root/tests/python/$list" "$folder/$list" && continue
    echo "Installing from PyPI, in $folder: $(grep -v '^#' "$root/tests/python/$list" | xargs)"
    "$python" -m pip install --quiet --disable-pip-version-check --no-compile \
      --requirement "$root/tests/python/$list"
    cp "$root/tests/python/$list" "$folder"
  done
}

# stage NAME COMMAND...: runs the command and prints its time, also to LANEFOLD_STAGE_LOG, and also if
# its failure ends the script.
stage() {
  stage_name=$1 stage_start=$SECONDS
  trap end_stage EXIT
  "${@:2}"
  end_stage
}
end_stage() {
  trap - EXIT
  printf '%5d s  %s\n' $((SECONDS - stage_start)) "$stage_name" | tee -a "${LANEFOLD_STAGE_LOG:-/dev/null}"
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$build_dir" --log-level=WARNING --preset "$@"
}

# run_tests [CTEST_OPTION...]
run_tests() {
  ctest --test-dir "$build_dir" --parallel "$jobs" --output-on-failure --no-tests=error "$@"
}

# build [TARGET...]
build() {
  cmake --build "$build_dir" --parallel "$jobs" --target "${@:-all}"
}
