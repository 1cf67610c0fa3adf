# shellcheck shell=bash
# Packages of Debian and its derivatives.

# By path, because a Python earlier on PATH may lack venv or be too old.
# shellcheck disable=SC2034  # read by the scripts that source this
DEBIAN_BIN=/usr/bin

# missing_debian_packages PACKAGE...: prints those that are not installed, one a line.
missing_debian_packages() {
  local installed package
  installed=$(dpkg-query --show --showformat '${Package}=${db:Status-Status} ' "$@" 2>/dev/null) ||
    true
  for package; do
    [[ " $installed" == *" $package=installed "* ]] || printf '%s\n' "$package"
  done
}

# can_have_debian_packages PACKAGE...: they are installed, or this user may install them.
can_have_debian_packages() {
  is_recent_debian && [[ $EUID == 0 || ! $(missing_debian_packages "$@") ]]
}

# Debian 12 or Ubuntu 24.04, or later: older ones lack GCC 12 or fmt 9.
is_recent_debian() {
  have dpkg && dpkg --compare-versions "$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)" ge 2.36
}

# debian_packages PACKAGE...: installs the missing ones, or says how to.
debian_packages() {
  local missing
  have dpkg-query || die "this is not a Debian-like system; install micromamba, mamba or conda"
  mapfile -t missing < <(missing_debian_packages "$@")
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
