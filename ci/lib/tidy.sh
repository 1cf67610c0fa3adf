# shellcheck shell=bash
# Runs clang-tidy over a compile database that was written for GCC.

# Prints clang's options for finding GCC's headers, one a line. Left alone it would take the
# system's libstdc++ and libc, not those of a conda toolchain.
gcc_header_options() {
  local dir builtin
  builtin=$(realpath -- "$("$TOOLCHAIN/bin/g++" -print-file-name=include)")
  echo -nostdlibinc
  while read -r dir; do
    dir=$(realpath -- "$dir")
    case $dir in
      */include/c++* | */include/*/c++/*) echo "-isystem$dir" ;;
      "$builtin" | "$builtin-fixed") ;;
      *) echo "-idirafter$dir" ;;
    esac
  done < <(LC_ALL=C "$TOOLCHAIN/bin/g++" -E -v -x c++ /dev/null 2>&1 |
    sed -n '/^#include <\.\.\.>/,/^End of search list/s/^ //p')
  # Last, so that it only supplies what clang lacks, such as omp.h.
  echo "-idirafter$builtin"
}

compiled_files() {
  "$TOOLS/bin/python" -c '
import json, sys
for name in sorted({entry["file"] for entry in json.load(sys.stdin)}):
    print(name, end="\0")' <"$BUILD_DIR/compile_commands.json"
}

as_pattern() { "$TOOLS/bin/python" -c 'import re, sys; print(re.escape(sys.argv[1]))' "$1"; }

run_clang_tidy() {
  local options root_pattern
  mapfile -t options < <(gcc_header_options)
  options+=(-Wno-unknown-warning-option -Wno-ignored-optimization-argument -Wno-ignored-gch
    -Wno-error -Qunused-arguments)
  root_pattern=$(as_pattern "$ROOT")
  # A unity build includes the .cpp files, so to clang-tidy they are headers too.
  compiled_files | xargs -0 -r -n 1 -P "$(nproc)" clang-tidy --quiet -p "$BUILD_DIR" \
    --config-file="$ROOT/.clang-tidy" --header-filter="^$root_pattern/(harness|runners|examples|tests|bench|schemas)/" \
    "${options[@]/#/--extra-arg=}"
}
