add_executable(bagcheck-native-runner
  arguments.cpp
  call.cpp
  device.cpp
  frontend.cpp
  guard.cpp
  main.cpp
  operators.cpp
  results.cpp
  supervisor.cpp
  trace.cpp
  worker.cpp
  "${PROJECT_SOURCE_DIR}/harness/support/linux.cpp"
)
# It links nothing of the harness: an old libtorch may need another C++ ABI than the harness has.
target_include_directories(bagcheck-native-runner PRIVATE "${PROJECT_SOURCE_DIR}/harness")
target_link_libraries(bagcheck-native-runner PRIVATE
  Torch::Torch Boost::headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_options(bagcheck-native-runner PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(bagcheck-native-runner PROPERTIES
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/bagcheck"
)
