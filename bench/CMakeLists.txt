# Never installed, so CMake finds its libraries and pads nothing.
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)

# The runner's own way of making tensors and calling the operators, without the rest of it.
set(runner "${PROJECT_SOURCE_DIR}/runners/native")
add_executable(bagcheck-floor EXCLUDE_FROM_ALL floor.cpp "${runner}/arguments.cpp"
  "${runner}/guard.cpp" "${runner}/frontend.cpp")
target_include_directories(bagcheck-floor PRIVATE "${runner}")
target_link_libraries(bagcheck-floor PRIVATE ${CMAKE_DL_LIBS} bagcheck_harness Torch::Torch)
set_target_properties(bagcheck-floor PROPERTIES
  UNITY_BUILD ON
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/bagcheck"
)

add_executable(bagcheck-triggers EXCLUDE_FROM_ALL triggers.cpp)
target_link_libraries(bagcheck-triggers PRIVATE bagcheck_harness)
target_compile_options(bagcheck-triggers PRIVATE -Og)
set_target_properties(bagcheck-triggers PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
