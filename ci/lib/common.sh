# shellcheck shell=bash
# What every script needs: the checkout's root, messages, and exit status 3 for a failed set-up.

shopt -s inherit_errexit
set -o errtrace
# Statuses 1 and 2 mean findings and bad usage, so no failed set-up step may leak its own.
trap 'exit 3' ERR

# shellcheck disable=SC2034  # read by the scripts that source this
ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() { printf 'bagcheck: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 3
}

bad_usage() {
  say "$@"
  exit 2
}

have() { command -v -- "$1" >/dev/null; }

is_version() { [[ $1 =~ ^[0-9]+\.[0-9]+(\.[0-9]+)?$ ]]; }

# die_with_log LOG MESSAGE
die_with_log() {
  tail -n 60 -- "$1" >&2
  die "$2; the whole log is $1"
}

# step WHAT COMMAND...: prints one progress line, and the command's output only if it fails.
step() {
  local what=$1 log
  shift
  say "$what"
  log=$(mktemp -t bagcheck-XXXXXX.log)
  "$@" </dev/null >"$log" 2>&1 || die_with_log "$log" "$what failed"
  rm -f -- "$log"
}

# locked FILE COMMAND...: runs the command while no other process holds FILE.
locked() (
  exec 9>>"$1"
  if ! flock --nonblock 9; then
    say "waiting for another process that holds $1"
    flock 9
  fi
  "${@:2}"
)
