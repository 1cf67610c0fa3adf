cmake_minimum_required(VERSION 3.20)
project(acme_tests LANGUAGES CXX)

find_package(GTest REQUIRED)
find_package(bagcheck 0.1 REQUIRED)

add_executable(acme_tests main.cpp)
target_link_libraries(acme_tests PRIVATE bagcheck::gtest GTest::gtest)
target_compile_definitions(acme_tests PRIVATE ACME_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

enable_testing()
include(GoogleTest)
gtest_discover_tests(acme_tests DISCOVERY_MODE PRE_TEST)
