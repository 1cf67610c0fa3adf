# shellcheck shell=bash
# Packages of Debian and its derivatives.

# By path, because a Python earlier on PATH may lack venv or be too old.
# shellcheck disable=SC2034  # read by the scripts that source this
DEBIAN_BIN=/usr/bin

# debian_packages PACKAGE...: installs the missing ones, or says how to.
debian_packages() {
  local installed package missing=()
  have dpkg-query || die "this is not a Debian-like system; install micromamba, mamba or conda"
  installed=$(dpkg-query --show --showformat '${Package}=${db:Status-Status} ' "$@" 2>/dev/null) ||
    true
  for package; do
    [[ " $installed" == *" $package=installed "* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    say "some packages are missing, and installing them needs root. Run this, then try again:"
    printf "  sudo sh -c 'apt-get update && apt-get install -y %s'\n" "${missing[*]}" >&2
    exit 3
  fi
  mkdir -p -- "$CACHE"
  locked "$CACHE/apt.lock" step "installing ${missing[*]} with apt" apt_install "${missing[@]}"
}

apt_install() {
  # One unreachable third-party source fails the update but need not stop the installation.
  apt-get update || true
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
    install -y --no-install-recommends "$@"
}
