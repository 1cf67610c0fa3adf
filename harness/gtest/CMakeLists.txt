# The library knows nothing of GoogleTest. The adapter is installed as source, and each test binary
# compiles it against its own GoogleTest.
add_library(bagcheck_checks SHARED checks.cpp results.cpp)
target_include_directories(bagcheck_checks PRIVATE include)
target_link_libraries(bagcheck_checks PRIVATE bagcheck_harness bagcheck_own_runtime ${CMAKE_DL_LIBS})
target_compile_options(bagcheck_checks PRIVATE $<$<CONFIG:Release>:-Og>)
if(LINUX)
  target_link_options(bagcheck_checks PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:--no-undefined)
endif()
set_target_properties(bagcheck_checks PROPERTIES
  UNITY_BUILD ON
  EXPORT_NAME checks
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")

add_library(bagcheck_gtest INTERFACE)
target_compile_features(bagcheck_gtest INTERFACE cxx_std_17)
target_sources(bagcheck_gtest INTERFACE $<INSTALL_INTERFACE:share/bagcheck/adapter/register_suite.cpp>)
target_link_libraries(bagcheck_gtest INTERFACE bagcheck_checks $<INSTALL_INTERFACE:GTest::gtest>)
set_target_properties(bagcheck_gtest PROPERTIES EXPORT_NAME gtest)
