# bagcheck_folder(NAME [USES FOLDER...] [BATCH N]): the target bagcheck_NAME, from all sources below
# the folder NAME. It sees its own headers, those of the folders that it USES, and theirs. Including
# any other folder's header does not compile, which keeps dependencies running one way.
function(bagcheck_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BATCH" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(bagcheck_${name} OBJECT ${sources})

  # An include root that holds this folder alone.
  set(root "${CMAKE_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${name}" "${root}/${name}" SYMBOLIC)
  target_include_directories(bagcheck_${name} PUBLIC "${root}")

  foreach(used IN LISTS arg_USES)
    if(NOT TARGET bagcheck_${used})
      message(FATAL_ERROR "${name}/ uses ${used}/, which is not listed above it")
    endif()
    target_link_libraries(bagcheck_${name} PUBLIC bagcheck_${used})
  endforeach()
  target_link_libraries(bagcheck_${name} PUBLIC bagcheck_dependencies)
  set_property(DIRECTORY APPEND PROPERTY BAGCHECK_FOLDERS bagcheck_${name})

  # A unity build parses the large headers once for BATCH files, or else for the whole folder.
  if(NOT arg_BATCH)
    set(arg_BATCH 0)
  endif()
  set_target_properties(bagcheck_${name} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${arg_BATCH} POSITION_INDEPENDENT_CODE ON)
endfunction()
