# shellcheck shell=bash
# Configures and builds BUILD_DIR with what `prepare_environment` chose.

BUILD_DIR=$(realpath -m -- "${BAGCHECK_BUILD_DIR:-$ROOT/build}")

# build [TARGET...]: with no target, only configures.
build() {
  mkdir -p -- "$BUILD_DIR"
  PATH=$TOOLCHAIN/bin:$PATH locked "$BUILD_DIR/bagcheck.lock" configure_and_compile "$@"
}

configure_and_compile() {
  configure
  if (($#)); then compile "$@"; fi
}

configure() {
  local stamp=$BUILD_DIR/bagcheck.stamp wanted
  local options=(-G Ninja -S "$ROOT" -B "$BUILD_DIR" -DCMAKE_BUILD_TYPE=Release
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_PREFIX_PATH="$TOOLCHAIN"
    -DCMAKE_C_COMPILER="$TOOLCHAIN/bin/gcc" -DCMAKE_CXX_COMPILER="$TOOLCHAIN/bin/g++"
    -DBAGCHECK_TORCH_ROOT="$TORCH_ROOT"
    -DBAGCHECK_PYTHON="$TORCH_PYTHON")
  # ld leaves spaces unescaped in its dependency files, so that every call would link again.
  options+=(-DCMAKE_LINK_DEPENDS_USE_LINKER=OFF)
  # Sizes and times catch a compiler or a torch that was upgraded in place.
  wanted=$(
    printf '%s\n' "${options[@]}"
    stat -L -c '%s %Y' -- "$TOOLCHAIN/bin/g++" "$TORCH_ROOT/lib/libtorch_cpu.so" 2>/dev/null || true
  )
  if [[ -f $BUILD_DIR/build.ninja && -f $stamp && $(<"$stamp") == "$wanted" ]]; then return; fi
  rm -f -- "$stamp"
  step "configuring $BUILD_DIR with the torch in $TORCH_ROOT" cmake --fresh "${options[@]}"
  printf '%s\n' "$wanted" >"$stamp"
}

compile() {
  local log=$BUILD_DIR/bagcheck.log
  if ! NINJA_STATUS='[%f/%t] ' cmake --build "$BUILD_DIR" --parallel "$(nproc)" --target "$@" \
    </dev/null 2>&1 | tee -- "$log" | show_progress; then
    # A compiler's first errors are the telling ones.
    grep -m 1 -A 80 '^FAILED: ' -- "$log" >&2 || tail -n 60 -- "$log" >&2
    die "the build failed; the whole log is $log"
  fi
}

# Silent when there is nothing to do.
show_progress() {
  sed -nuE -e 's,^(\[[0-9/]+\]) Building .*/([^/]+)\.dir/.*,bagcheck: \1 compiling \2,p' \
    -e 's,^(\[[0-9/]+\]) Linking .*[ /],bagcheck: \1 linking ,p' >&2
}
