cmake_minimum_required(VERSION 3.25)

option(BAGCHECK_SET_UP "Install the compiler and the C++ libraries, and build with those" OFF)
if(BAGCHECK_SET_UP AND CMAKE_HOST_LINUX)
  include(cmake/BagcheckToolchain.cmake)
endif()

project(bagcheck VERSION 0.3.0 LANGUAGES CXX)

option(BAGCHECK_NATIVE "Build the libtorch runner and the sample device" ${LINUX})
option(BAGCHECK_TESTS "Define the tests target" ON)
set(BAGCHECK_PYTHON "" CACHE STRING "The interpreter for Python backends that name none")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Otherwise CMake pads each RPATH with empty entries, which stand for the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
# Seeds must expand to the same values on every processor, so no fused multiply-adds.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)

find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)

# conda-forge has RapidCheck as a shared library only, so it is shipped beside the program. Then
# fmt may as well be, which takes a quarter off the time to compile.
get_target_property(rapidcheck_type rapidcheck TYPE)
if(rapidcheck_type STREQUAL SHARED_LIBRARY)
  set(BAGCHECK_FMT fmt::fmt)
  set(BAGCHECK_SHARED_LIBRARIES rapidcheck fmt::fmt)
else()
  set(BAGCHECK_FMT fmt::fmt-header-only)
endif()

if(LINUX)
  add_subdirectory(runners/guard)
endif()
if(BAGCHECK_NATIVE)
  find_package(Torch REQUIRED)
  add_subdirectory(runners/native)
  add_subdirectory(runners/sample_device)
  add_subdirectory(runners/reproducer)
  file(CONFIGURE OUTPUT libexec/bagcheck/libtorch-path CONTENT "@Torch_torch_cpu_LIBRARY@\n" @ONLY)
endif()

enable_testing()
add_subdirectory(harness)
add_subdirectory(schemas)
if(BAGCHECK_TESTS)
  add_subdirectory(tests)
endif()
if(BAGCHECK_NATIVE AND BAGCHECK_TESTS)
  add_subdirectory(bench)
endif()
include(BagcheckInstall)
