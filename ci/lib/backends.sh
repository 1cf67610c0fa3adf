# shellcheck shell=bash
# Environments for third-party backends.

# For each backend, a release of torch that it supports and then its own packages. They are pinned,
# because the expectations describe these releases.
declare -A BACKEND_PACKAGES=(
  [executorch]='2.15.0 executorch==1.6.0'
  [fbgemm]='2.14.1 fbgemm-gpu-cpu==1.9.0'
  [flaggems]='2.11.0 flag-gems==5.0.2'
  [iree]='2.11.0 iree-turbine==3.9.0 iree-base-compiler==3.14.0 iree-base-runtime==3.14.0'
  [liger]='2.11.0 liger-kernel==0.8.7 numpy==1.26.4'
  [onnxruntime]='2.15.0 onnxruntime==1.32.0 onnx==1.24.0 onnxscript==0.7.2'
  [openvino]='2.15.0 openvino==2026.5.1'
  [torchao]='2.15.0 torchao==0.18.0 numpy'
  [torchax]='2.11.0 torchax==0.0.13 jax==0.10.2 flax==0.12.8'
  [triton-example]='2.11.0 numpy==1.26.4'
  [zentorch]='2.14.1 zentorch==2.14.0.1'
)

# pypi_torch_env FOLDER ROUTE VERSION: a recipe for `cached`. FlagGems' NumPy stops at Python 3.12.
pypi_torch_env() {
  python_env "$1" 3.12 3.11
  pip_install "$1" "torch==$3"
}

# backend_env FOLDER BASE REQUIREMENT...: a recipe for `cached`. PyPI's torch takes gigabytes, so
# the backends that can use one release all import it from BASE.
backend_env() {
  local dir=$1 base=$2
  step "creating a virtual environment with $base/bin/python" "$base/bin/python" -m venv "$dir"
  site_packages "$base" >"$(site_packages "$dir")/bagcheck-torch.pth"
  pip_install "$dir" "${@:3}"
}

# zentorch needs the libstdc++ of GCC 14, which torch would not load if the system has an older one.
zentorch_env() {
  local runtime
  backend_env "$@"
  [[ $ROUTE == conda ]] || return 0
  runtime=$(cached conda-libstdcxx conda_env 'libstdcxx>=14')
  ln -s -t "$1/lib" -- "$runtime/lib/libstdc++.so.6"
  on_python_start "$1" libstdcxx 'import ctypes, sys; ctypes.CDLL(f"{sys.prefix}/lib/libstdc++.so.6")'
}

# backend_python NAME: prints the path of an interpreter that has the backend.
backend_python() {
  local torch packages base dir recipe=backend_env
  if [[ $1 == zentorch ]]; then recipe=zentorch_env; fi
  read -r torch packages <<<"${BACKEND_PACKAGES[$1]}"
  read -ra packages <<<"$packages"
  base=$(cached "pypi-torch-$torch" pypi_torch_env "$ROUTE" "$torch")
  dir=$(cached "$1" "$recipe" "$base" "torch==$torch" "${packages[@]}")
  printf '%s\n' "$dir/bin/python"
}
