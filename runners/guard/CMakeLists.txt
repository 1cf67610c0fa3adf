# Both runners and the emitted programs load it. It links no torch, so it serves every release.
add_library(bagcheck_guard MODULE faults.cpp guard.cpp redirect.cpp slots.cpp)
target_link_libraries(bagcheck_guard PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Without a PLT, its own calls of malloc could lead back to its hooks through the program's.
target_compile_options(bagcheck_guard PRIVATE -fplt)
set_target_properties(bagcheck_guard PROPERTIES
  UNITY_BUILD ON
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib/bagcheck")
