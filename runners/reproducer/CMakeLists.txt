# The fixed parts of the programs that `repro --emit` writes. They are copied as text, without their
# first line. This target is never built: it is there so that clang-tidy reads them.
file(GLOB parts CONFIGURE_DEPENDS *.cpp)
add_library(bagcheck_reproducer_parts OBJECT EXCLUDE_FROM_ALL ${parts})
target_link_libraries(bagcheck_reproducer_parts PRIVATE Torch::Torch)
set_target_properties(bagcheck_reproducer_parts PROPERTIES UNITY_BUILD ON)
