include(BagcheckResources)

add_library(bagcheck_dependencies INTERFACE)
target_include_directories(bagcheck_dependencies INTERFACE .)
target_link_libraries(bagcheck_dependencies INTERFACE
  Boost::headers ${BAGCHECK_FMT} nlohmann_json::nlohmann_json rapidcheck Threads::Threads)
target_compile_options(bagcheck_dependencies INTERFACE
  $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>)

# bagcheck_unit(NAME OPTIMISATION FOLDER...): the target bagcheck_NAME, compiled as one file.
# Most of the build's time goes into templates that all folders use, so the units are few.
function(bagcheck_unit name optimisation)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(bagcheck_${name} OBJECT ${sources})
  target_link_libraries(bagcheck_${name} PUBLIC bagcheck_dependencies)
  # GCC spends a seventh of its time collecting garbage, unless it may first grow to 1.4 GiB.
  target_compile_options(bagcheck_${name} PRIVATE $<$<CONFIG:Release>:${optimisation}>
    $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1500000>)
  set_target_properties(bagcheck_${name} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 POSITION_INDEPENDENT_CODE ON)
endfunction()

# The first has what makes and judges each case, and so nearly all of the harness's time.
bagcheck_unit(cases -O2 core query numerics generate ops shrink plan protocol judge)
bagcheck_unit(engine -Og support profile results catalog runner backend triage gate run golden timing report)
target_compile_definitions(bagcheck_engine PRIVATE BAGCHECK_VERSION="${PROJECT_VERSION}")

# Both in one library, for the command line, the GoogleTest adapter and the tests.
bagcheck_embed_resources("${CMAKE_CURRENT_BINARY_DIR}/resources.cpp")
add_library(bagcheck_harness STATIC "${CMAKE_CURRENT_BINARY_DIR}/resources.cpp")
target_link_libraries(bagcheck_harness PUBLIC bagcheck_cases bagcheck_engine)
set_target_properties(bagcheck_harness PROPERTIES POSITION_INDEPENDENT_CODE ON)

# So that what is shipped runs on machines with an older libstdc++.
add_library(bagcheck_own_runtime INTERFACE)
if(LINUX)
  target_link_options(bagcheck_own_runtime INTERFACE
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()

# Of the copies of a template, the linker keeps the first. This makes that the optimised one.
add_library(bagcheck_fast_templates INTERFACE)
target_link_options(bagcheck_fast_templates INTERFACE $<TARGET_OBJECTS:bagcheck_cases>)

bagcheck_unit(cli -Og cli)
target_link_libraries(bagcheck_cli PUBLIC CLI11::CLI11)
add_executable(bagcheck)
target_link_libraries(bagcheck PRIVATE
  bagcheck_cli bagcheck_harness bagcheck_fast_templates bagcheck_own_runtime)
set_target_properties(bagcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/libexec/bagcheck/python-path" CONTENT "@BAGCHECK_PYTHON@\n" @ONLY)

add_subdirectory(gtest)
add_subdirectory(gen)
