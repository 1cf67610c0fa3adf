find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)
include(BagcheckResources)

# Each folder is one unity build, or a few, so that the large headers are parsed once for many files.
function(bagcheck_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BATCH;EXCEPT" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${name}/*.cpp")
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/${name}/${arg_EXCEPT}/[^/]*$")
  endif()
  cmake_path(GET name FILENAME name)
  add_library(bagcheck_${name} OBJECT ${sources})
  target_link_libraries(bagcheck_${name} PUBLIC bagcheck_dependencies)
  set_target_properties(bagcheck_${name} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE "${arg_BATCH}" POSITION_INDEPENDENT_CODE ON)
endfunction()

add_library(bagcheck_dependencies INTERFACE)
target_include_directories(bagcheck_dependencies INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bagcheck_dependencies INTERFACE
  Boost::headers fmt::fmt-header-only nlohmann_json::nlohmann_json rapidcheck Threads::Threads)
target_compile_options(bagcheck_dependencies INTERFACE -fno-semantic-interposition)

bagcheck_folder(model BATCH 12)
bagcheck_folder(numerics BATCH 0)
bagcheck_folder(protocol BATCH 0)
bagcheck_folder(ops BATCH 15)
bagcheck_folder(judge BATCH 0)
bagcheck_folder(engine BATCH 12 EXCEPT golden)
bagcheck_folder(engine/golden BATCH 0)
bagcheck_folder(report BATCH 0)
target_compile_definitions(bagcheck_engine PRIVATE BAGCHECK_VERSION="${PROJECT_VERSION}")

bagcheck_embed_resources("${CMAKE_CURRENT_BINARY_DIR}/resources.cpp")
add_library(bagcheck_core STATIC "${CMAKE_CURRENT_BINARY_DIR}/resources.cpp")
target_link_libraries(bagcheck_core
  PUBLIC bagcheck_dependencies
  PRIVATE bagcheck_model bagcheck_numerics bagcheck_protocol bagcheck_ops bagcheck_judge
          bagcheck_engine bagcheck_golden bagcheck_report)
set_target_properties(bagcheck_core PROPERTIES POSITION_INDEPENDENT_CODE ON)

# So that what is shipped runs on machines with an older libstdc++.
add_library(bagcheck_own_runtime INTERFACE)
target_link_options(bagcheck_own_runtime INTERFACE
  -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)

bagcheck_folder(cli BATCH 0)
target_link_libraries(bagcheck_cli PUBLIC CLI11::CLI11)
# Parsing flags is not worth the time that optimising CLI11 takes.
target_compile_options(bagcheck_cli PRIVATE $<$<CONFIG:Release>:-O1>)
add_executable(bagcheck)
target_link_libraries(bagcheck PRIVATE bagcheck_cli bagcheck_core bagcheck_own_runtime)
set_target_properties(bagcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/libexec/bagcheck/python-path" CONTENT "@BAGCHECK_PYTHON@\n" @ONLY)

add_subdirectory(gtest)

if(BAGCHECK_TESTS)
  add_subdirectory(tests)
endif()

if(BAGCHECK_NATIVE AND BAGCHECK_TESTS)
  add_subdirectory(bench)
endif()
