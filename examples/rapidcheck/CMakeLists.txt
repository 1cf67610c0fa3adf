cmake_minimum_required(VERSION 3.20)
project(acme_properties LANGUAGES CXX)

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(bagcheck 0.2 REQUIRED)

add_executable(acme_properties properties.cpp)
target_link_libraries(acme_properties PRIVATE bagcheck::gen rapidcheck_gtest GTest::gtest_main)
