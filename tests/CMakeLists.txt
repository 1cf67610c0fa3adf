# Never installed, so CMake finds their libraries and pads nothing.
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)

find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB helper_sources CONFIGURE_DEPENDS helpers/*.cpp)
add_library(bagcheck_test_helpers STATIC EXCLUDE_FROM_ALL ${helper_sources} fuzz/targets.cpp)
target_link_libraries(bagcheck_test_helpers PUBLIC bagcheck_harness)
target_include_directories(bagcheck_test_helpers PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_options(bagcheck_test_helpers PRIVATE -O0)
set_target_properties(bagcheck_test_helpers PROPERTIES UNITY_BUILD ON)

# Only clang can link it, and only ci/fuzz asks for it. It is always defined, so that it is linted.
add_executable(bagcheck_fuzz EXCLUDE_FROM_ALL fuzz/main.cpp)
target_link_libraries(bagcheck_fuzz PRIVATE bagcheck_test_helpers)
target_link_options(bagcheck_fuzz PRIVATE -fsanitize=fuzzer)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(bagcheck_tests EXCLUDE_FROM_ALL ${unit_sources})
target_link_libraries(bagcheck_tests PRIVATE
  bagcheck_test_helpers bagcheck_fast_templates GTest::gtest_main rapidcheck_gtest)
target_compile_definitions(bagcheck_tests PRIVATE BAGCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The code under test is optimised in its own library.
target_compile_options(bagcheck_tests PRIVATE -O0)
set_target_properties(bagcheck_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 11)
gtest_discover_tests(bagcheck_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" LABELS unit)

enable_language(C)
add_library(bagcheck_zoo MODULE EXCLUDE_FROM_ALL ../zoo/native/kernels.c)
set_target_properties(bagcheck_zoo PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")

add_custom_target(tests DEPENDS bagcheck_tests bagcheck_zoo)

# ci/test puts pytest on PATH.
file(GLOB end_to_end_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(file IN LISTS end_to_end_tests)
  cmake_path(GET file STEM name)
  add_test(NAME "e2e.${name}" COMMAND "${CMAKE_COMMAND}" -E env pytest -q -p no:cacheprovider "${file}")
  set_tests_properties("e2e.${name}" PROPERTIES
    ENVIRONMENT "BAGCHECK_BUILD_DIR=${CMAKE_BINARY_DIR}" LABELS e2e TIMEOUT 900)
endforeach()
# The longest start first, so that none is left to run alone at the end.
set_tests_properties(e2e.test_zoo e2e.test_readme e2e.test_slow_backends e2e.test_private_values
  e2e.test_python_package PROPERTIES COST 1000)
