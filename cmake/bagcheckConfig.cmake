# Defines bagcheck::gtest, the GoogleTest adapter, bagcheck::gen, the RapidCheck generators, and
# bagcheck::bagcheck, the program.

include(CMakeFindDependencyMacro)
# A project that builds GoogleTest itself has the target already.
if(NOT TARGET GTest::gtest)
  find_dependency(GTest)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/bagcheckTargets.cmake")
