# shellcheck shell=bash
# What the scripts share: the system packages, and the build.
#
# LANEFOLD_BUILD_DIR replaces the build folder, and CMAKE_BUILD_PARALLEL_LEVEL the number of jobs.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=$(realpath -m "${LANEFOLD_BUILD_DIR:-$root/build/release}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# Tests run in folders of their own.
if [[ -n ${LANEFOLD_SAMPLES:-} ]]; then
  LANEFOLD_SAMPLES=$(realpath "$LANEFOLD_SAMPLES")
fi

# By their names on Debian and Ubuntu.
declare -A packages=(
  [build]="g++ cmake ninja-build pkg-config libhwy-dev libsleef-dev libsndfile1-dev
           libflac-dev libpng-dev libgraphicsmagick1-dev nlohmann-json3-dev libcli11-dev"
  [test]="git libgtest-dev libgmock-dev libmpfr-dev zlib1g-dev ocl-icd-opencl-dev pocl-opencl-icd
          libopenmpi-dev openmpi-bin"
  [python]="python3-dev python3-venv"
  [bench]="libeigen3-dev libopenblas-dev libtbb-dev"
  [sanitizers]="clang libclang-rt-dev"
  [aarch64]="g++-aarch64-linux-gnu qemu-user cmake ninja-build pkg-config"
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

# Sets $python to an interpreter with what the Python package needs to be built and tested.
make_python_environment() {
  local folder=$root/build/python-environment list=$root/tests/python/requirements.txt
  python=$folder/bin/python
  cmp -s "$list" "$folder/requirements.txt" && return
  echo "Installing the Python tests' requirements in $folder"
  python3 -m venv "$folder"
  "$python" -m pip install --quiet --disable-pip-version-check --requirement "$list"
  cp "$list" "$folder"
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$build_dir" --log-level=WARNING --preset "$@"
}

# build [TARGET...]
build() {
  cmake --build "$build_dir" --parallel "$jobs" --target "${@:-all}"
}
