# shellcheck shell=bash
# Environments from conda-forge.

# Prints the conda-family tool, or fails. Shell integration often leaves only a variable behind.
conda_tool() {
  local tool
  for tool in micromamba mamba "${MAMBA_EXE:-}" conda "${CONDA_EXE:-}"; do
    if type -P -- "$tool"; then return; fi
  done
  return 1
}

# conda_create FOLDER [OPTION...] PACKAGE...
conda_create() {
  "$(conda_tool)" create --yes --override-channels --channel conda-forge --prefix "$@"
}

# conda_env FOLDER PACKAGE...: a recipe for `cached`.
conda_env() {
  step "installing ${*:2} from conda-forge into $1" conda_create "$@"
  if [[ $1 == *' '* ]]; then escape_gcc_specs "$1"; fi
  if [[ -x $1/bin/g++ && -x $1/bin/python ]]; then
    # torch.compile runs $CXX and openssl, which otherwise only activation makes it find.
    on_python_start "$1" path \
      'import os, sys; os.environ["PATH"] = os.getenv("PATH", os.defpath) + f":{sys.prefix}/bin"'
    on_python_start "$1" compiler \
      'import os, sys; os.environ.setdefault("CXX", os.path.join(sys.prefix, "bin", "g++"))'
  fi
}

# conda writes the prefix into GCC's specs files as it is, and there a space ends an argument.
escape_gcc_specs() {
  local file specs
  for file in "$1"/lib/gcc/*/*/*specs; do
    [[ -f $file ]] || continue
    specs=$(<"$file")
    printf '%s\n\n' "${specs//"$1"/"${1// /\\ }"}" >"$file.new"
    mv -- "$file.new" "$file"
  done
}
