# shellcheck shell=bash
# Virtual environments and packages from PyPI.

# python_on_path VERSION...: prints the first such interpreter that can make a venv, or fails.
python_on_path() {
  local version python
  for version; do
    # Being on PATH is not enough: version managers leave shims that do not run.
    while IFS= read -r python; do
      if "$python" -c 'import ensurepip, sys; print(sys.executable)' 2>/dev/null; then return; fi
    done < <(type -aP "python$version" || true)
  done
  return 1
}

# pip_install FOLDER REQUIREMENT...
pip_install() {
  # Little of torch is ever imported, so compiling all of it ahead is wasted time.
  step "installing ${*:2} from PyPI into $1" \
    "$1/bin/python" -I -m pip install --no-compile --no-input "${@:2}"
}

# venv_env FOLDER PYTHON REQUIREMENT...: a recipe for `cached`.
venv_env() {
  step "creating a virtual environment with $2" "$2" -m venv "$1"
  pip_install "$1" "${@:3}"
}

# site_packages FOLDER: prints where that environment keeps its packages.
site_packages() { "$1/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# on_python_start FOLDER NAME LINE: has that environment's Python run LINE, which must begin with
# `import`, whenever it starts. This stands in for activation.
on_python_start() {
  local site
  site=$(site_packages "$1")
  printf '%s\n' "$3" >"$site/bagcheck-$2.pth"
}

# python_env FOLDER VERSION...: an environment with pip and one of these versions of Python.
python_env() {
  local dir=$1 python
  shift
  if [[ $ROUTE == conda ]]; then
    conda_env "$dir" "python=$1" pip
  else
    python=$(python_on_path "$@") ||
      die "this needs micromamba, mamba or conda, or a Python on PATH with venv, one of: $*"
    step "creating a virtual environment with $python" "$python" -m venv "$dir"
  fi
}

# pypi_env FOLDER REQUIREMENT...: a recipe for `cached`, for tools that any recent Python runs.
pypi_env() {
  python_env "$1" 3.12 3.11 3.13
  pip_install "$@"
}

# numpy_for TORCH_VERSION: a requirement. Old releases were built against NumPy 1.
numpy_for() {
  case $1 in
    2.[0-4] | 2.[0-4].*) echo 'numpy<2' ;;
    *) echo numpy ;;
  esac
}
