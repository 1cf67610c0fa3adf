# shellcheck shell=bash disable=SC2034
# Chooses torch and the toolchain. `prepare_environment` sets:
#   TOOLCHAIN     the prefix that holds g++, cmake, ninja and the C++ libraries
#   TORCH_ROOT    the folder that cmake/FindTorch.cmake searches
#   TORCH_PYTHON  an interpreter with that torch; empty for a bare libtorch

# The old sysroot lets the harness binary run on machines with an older libc.
CONDA_TOOLCHAIN=(gxx=14 cmake ninja rapidcheck nlohmann_json gtest cli11 fmt libboost-devel
  "sysroot_linux-${HOSTTYPE/x86_64/64}=2.28")
# Debian 12's default Boost is 1.74, which lacks Describe. Later systems have no package of 1.81.
DEBIAN_BOOST=libboost-dev
if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then DEBIAN_BOOST=libboost1.81-dev; fi
DEBIAN_TOOLCHAIN=(g++ cmake ninja-build librapidcheck-dev nlohmann-json3-dev libgtest-dev
  libcli11-dev libfmt-dev "$DEBIAN_BOOST" python3-venv python3-dev)

# use_torch_of PYTHON: fails if it has no torch. Importing torch would take seconds.
use_torch_of() {
  local found
  found=$("$1" -c '
import importlib.util, sys
sys.path = [entry for entry in sys.path if entry]  # not a torch/ in the working directory
print(sys.executable, importlib.util.find_spec("torch").origin, sep="\n")' 2>/dev/null) || return 1
  [[ $found == */__init__.py ]] || return 1
  TORCH_PYTHON=$(tail -n 2 <<<"$found" | head -n 1)
  TORCH_ROOT=$(dirname -- "${found##*$'\n'}")
}

use_named_torch() {
  if [[ -d $1 ]]; then
    [[ -e $1/lib/libtorch_cpu.so ]] ||
      die "BAGCHECK_TORCH: $1 has no lib/libtorch_cpu.so; name a libtorch folder or an interpreter"
    TORCH_ROOT=$(realpath -- "$1")
  else
    have "$1" || die "BAGCHECK_TORCH: $1 is neither a folder nor a program"
    use_torch_of "$1" || die "BAGCHECK_TORCH: $1 is not a Python that can find torch"
  fi
}

toolchain_conda() {
  TOOLCHAIN=$(cached conda-toolchain conda_env "${CONDA_TOOLCHAIN[@]}")
}

# toolchain_debian [PACKAGE...]
toolchain_debian() {
  debian_packages "${DEBIAN_TOOLCHAIN[@]}" "$@"
  TOOLCHAIN=${DEBIAN_BIN%/bin}
}

prepare_conda() {
  if [[ $TORCH_ROOT ]]; then
    toolchain_conda
  else
    TOOLCHAIN=$(cached "conda-$1" conda_env "pytorch-cpu=$1" "${CONDA_TOOLCHAIN[@]}")
    TORCH_ROOT=$TOOLCHAIN
    TORCH_PYTHON=$TOOLCHAIN/bin/python
  fi
}

prepare_debian() {
  local venv
  toolchain_debian "${@:2}"
  if [[ ! $TORCH_ROOT ]]; then
    venv=$(cached "venv-$1" venv_env "$DEBIAN_BIN/python3" "torch==$1.*" numpy)
    use_torch_of "$venv/bin/python" || die "$venv has lost its torch; delete it and try again"
  fi
}

# prepare_environment [PACKAGE...]: further Debian packages, so that one command installs them all.
prepare_environment() {
  local version=${BAGCHECK_TORCH_VERSION:-2.14}
  is_version "$version" || die "BAGCHECK_TORCH_VERSION is '$version'; it must be like 2.14 or 2.9.1"
  TORCH_ROOT='' TORCH_PYTHON=''
  if [[ ${BAGCHECK_TORCH:-} ]]; then
    use_named_torch "$BAGCHECK_TORCH"
  elif [[ ! ${BAGCHECK_ROUTE:-}${BAGCHECK_TORCH_VERSION:-} ]]; then
    use_torch_of python3 || true
  fi
  "prepare_$ROUTE" "$version" "$@"
}
