# Never installed, so CMake finds its libraries and pads nothing.
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)

add_executable(bagcheck-schemas complete.cpp)
target_link_libraries(bagcheck-schemas PRIVATE bagcheck_harness)
target_compile_options(bagcheck-schemas PRIVATE -O0)

file(GLOB sources CONFIGURE_DEPENDS *.json)
set(folder "${CMAKE_BINARY_DIR}/share/bagcheck/schemas")
add_custom_command(OUTPUT "${folder}/case.schema.json"
  COMMAND bagcheck-schemas "${CMAKE_CURRENT_SOURCE_DIR}" "${folder}"
  DEPENDS bagcheck-schemas ${sources}
  VERBATIM)
add_custom_target(schemas ALL DEPENDS "${folder}/case.schema.json")
