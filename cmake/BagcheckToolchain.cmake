# For builds that pip starts, where no environment is active: installs the compiler and the C++
# libraries as ci/bagcheck does. Include it before project().

execute_process(COMMAND bash "${CMAKE_CURRENT_LIST_DIR}/../ci/toolchain"
  OUTPUT_VARIABLE BAGCHECK_TOOLCHAIN OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(CMAKE_CXX_COMPILER "${BAGCHECK_TOOLCHAIN}/bin/g++")
list(PREPEND CMAKE_PREFIX_PATH "${BAGCHECK_TOOLCHAIN}")
