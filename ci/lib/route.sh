# shellcheck shell=bash
# Loads the package sources and sets ROUTE to the one in use: conda or debian.

# shellcheck source=ci/lib/common.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
source "$ROOT/ci/lib/cache.sh"
source "$ROOT/ci/lib/conda.sh"
source "$ROOT/ci/lib/debian.sh"
source "$ROOT/ci/lib/python.sh"

ROUTE=${BAGCHECK_ROUTE:-}
case $ROUTE in
  '') if conda_tool >/dev/null; then ROUTE=conda; else ROUTE=debian; fi ;;
  conda) conda_tool >/dev/null || die "BAGCHECK_ROUTE=conda needs micromamba, mamba or conda" ;;
  debian) ;;
  *) die "BAGCHECK_ROUTE is '$ROUTE'; it must be conda or debian" ;;
esac
