add_library(bagcheck_sample MODULE
  allocator.cpp
  bag.cpp
  device.cpp
  embedding.cpp
  fallback.cpp
  faults.cpp
  memory.cpp
  plugin.cpp
  plumbing.cpp
)
target_compile_features(bagcheck_sample PRIVATE cxx_std_20)
target_compile_options(bagcheck_sample PRIVATE $<$<CONFIG:Release>:-Og>)
target_link_libraries(bagcheck_sample PRIVATE Torch::Torch)

# Parsing torch's headers is most of the compile time, so a unity build does it once.
set_target_properties(bagcheck_sample PROPERTIES
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/bagcheck"
)
