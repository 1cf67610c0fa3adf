# shellcheck shell=bash
# The build that ci/sanitize and ci/fuzz share: the harness without libtorch, compiled by clang with
# AddressSanitizer, UndefinedBehaviorSanitizer and libFuzzer's coverage counters.

BAGCHECK_BUILD_DIR=${BAGCHECK_INSTRUMENTED_DIR:-$ROOT/build-instrumented}
source "$ROOT/ci/lib/environment.sh"
source "$ROOT/ci/lib/build.sh"

export ASAN_OPTIONS=${ASAN_OPTIONS:-allow_addr2line=1}
export UBSAN_OPTIONS=${UBSAN_OPTIONS:-allow_addr2line=1:print_stacktrace=1}

# Sets TOOLCHAIN and CLANG.
prepare_clang() {
  if [[ $ROUTE == conda ]]; then
    TOOLCHAIN=$(cached conda-clang conda_env clangxx=23 compiler-rt=23 "${CONDA_TOOLCHAIN[@]}")
    CLANG=$TOOLCHAIN/bin/clang++
  else
    debian_packages clang-19 libclang-rt-19-dev "${DEBIAN_TOOLCHAIN[@]}"
    TOOLCHAIN=${DEBIAN_BIN%/bin}
    CLANG=$DEBIAN_BIN/clang++-19
  fi
  PATH=$TOOLCHAIN/bin:$PATH
}

configure_and_compile_instrumented() {
  local flags=(-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
    '-fsanitize=fuzzer-no-link,address,undefined' -fno-sanitize-recover=all)
  step "configuring $BUILD_DIR" cmake -G Ninja -S "$ROOT" -B "$BUILD_DIR" \
    -DCMAKE_PREFIX_PATH="$TOOLCHAIN" -DCMAKE_CXX_COMPILER="$CLANG" -DCMAKE_CXX_FLAGS="${flags[*]}" \
    -DBAGCHECK_NATIVE=OFF
  compile "$@"
}

# build_instrumented TARGET...
build_instrumented() {
  prepare_clang
  mkdir -p -- "$BUILD_DIR"
  locked "$BUILD_DIR/bagcheck.lock" configure_and_compile_instrumented "$@"
}
