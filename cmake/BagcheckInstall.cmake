# What `cmake --install`, CPack and the wheel hold. The folders are fixed, as the program and the
# library find the runners relative to themselves. The wheel is the component `program`.

include(CMakePackageConfigHelpers)

set(bin bin)
set(root "")
if(SKBUILD)
  set(bin "${SKBUILD_SCRIPTS_DIR}")
  set(root "${SKBUILD_DATA_DIR}/")
endif()

install(TARGETS bagcheck EXPORT bagcheckTargets DESTINATION "${bin}" COMPONENT program)

if(LINUX)
  add_dependencies(bagcheck bagcheck_guard)
  install(TARGETS bagcheck_guard DESTINATION "${root}lib/bagcheck" COMPONENT program)
endif()

foreach(library IN LISTS BAGCHECK_SHARED_LIBRARIES)
  install(IMPORTED_RUNTIME_ARTIFACTS ${library} LIBRARY DESTINATION "${root}lib/bagcheck"
    COMPONENT program)
  list(APPEND shared_files "$<TARGET_SONAME_FILE:${library}>")
endforeach()
if(BAGCHECK_SHARED_LIBRARIES)
  set(origin "$ORIGIN")
  if(APPLE)
    set(origin "@loader_path")
  endif()
  set_target_properties(bagcheck bagcheck_checks PROPERTIES INSTALL_RPATH "${origin}/../lib/bagcheck")
  # The build tree has the same RPATH.
  add_custom_target(bagcheck_runtime_libraries
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${CMAKE_BINARY_DIR}/lib/bagcheck"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${shared_files} "${CMAKE_BINARY_DIR}/lib/bagcheck")
  add_dependencies(bagcheck bagcheck_runtime_libraries)
  add_dependencies(bagcheck_checks bagcheck_runtime_libraries)
endif()

# Copies to read; the program has its own built in. They lie as in the source tree, so that the
# profiles' relative paths hold.
set(share "${root}share/bagcheck")
install(DIRECTORY cases docs golden "${CMAKE_BINARY_DIR}/share/bagcheck/schemas"
  DESTINATION "${share}" COMPONENT program)
install(DIRECTORY runners/profiles DESTINATION "${share}/runners" COMPONENT program)
install(FILES ci/github-workflow.yml DESTINATION "${share}/ci" COMPONENT program)
install(FILES LICENSE DESTINATION "${share}" COMPONENT program)

if(BAGCHECK_NATIVE)
  set_target_properties(bagcheck-native-runner bagcheck_sample PROPERTIES
    INSTALL_RPATH "${Torch_LIBRARY_DIR}")
  install(TARGETS bagcheck-native-runner bagcheck_sample DESTINATION libexec/bagcheck
    COMPONENT runners)
  install(FILES "${CMAKE_BINARY_DIR}/libexec/bagcheck/libtorch-path" DESTINATION libexec/bagcheck
    COMPONENT runners)
endif()
install(FILES "${CMAKE_BINARY_DIR}/libexec/bagcheck/python-path" DESTINATION libexec/bagcheck
  COMPONENT runners)

if(NOT SKBUILD)
  install(TARGETS bagcheck_checks bagcheck_gtest bagcheck_gen EXPORT bagcheckTargets
    LIBRARY DESTINATION lib COMPONENT gtest INCLUDES DESTINATION include)
  install(DIRECTORY harness/gtest/include/ harness/gen/include/ DESTINATION include COMPONENT gtest)
  install(DIRECTORY harness/gtest/adapter examples DESTINATION share/bagcheck COMPONENT gtest)
  install(EXPORT bagcheckTargets NAMESPACE bagcheck:: DESTINATION lib/cmake/bagcheck COMPONENT gtest)
  # The headers only ever grow, so any later release will do.
  write_basic_package_version_file(bagcheckConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES cmake/bagcheckConfig.cmake "${PROJECT_BINARY_DIR}/bagcheckConfigVersion.cmake"
    DESTINATION lib/cmake/bagcheck COMPONENT gtest)

  set(CPACK_GENERATOR TGZ)
  string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_SYSTEM_NAME)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
