# shellcheck shell=bash
# Environments outside the checkout, one folder for each specification.

CACHE=$(realpath -ms -- "${BAGCHECK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bagcheck}")

# cached NAME RECIPE SPEC...: prints the folder made by `RECIPE FOLDER SPEC...`, which runs once.
cached() {
  local name=$1 key dir
  shift
  key=$(printf '%s\n' "$@" | sha256sum)
  dir=$CACHE/$name-${key:0:8}
  if [[ ! -e $dir/.ready ]]; then
    mkdir -p -- "$CACHE" || die "cannot create $CACHE; set BAGCHECK_CACHE to a writable folder"
    locked "$dir.lock" fill_cache "$dir" "$@" >&2
  fi
  printf '%s\n' "$dir"
}

# Environments cannot be renamed, so each is made in place and marked as ready last.
fill_cache() {
  local dir=$1 recipe=$2
  shift 2
  [[ ! -e $dir/.ready ]] || return 0
  rm -rf -- "$dir"
  "$recipe" "$dir" "$@"
  printf '%s\n' "$@" >"$dir/.ready"
}
