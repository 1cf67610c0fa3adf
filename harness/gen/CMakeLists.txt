# The generators share the GoogleTest adapter's library, so that the harness is shipped in one.
target_sources(bagcheck_checks PRIVATE export_case.cpp source.cpp)
target_include_directories(bagcheck_checks PRIVATE include)

# `rapidcheck` is the user's own target. The package does not look for it, as bagcheck::gtest
# works without.
add_library(bagcheck_gen INTERFACE)
target_compile_features(bagcheck_gen INTERFACE cxx_std_17)
target_link_libraries(bagcheck_gen INTERFACE bagcheck_checks rapidcheck)
set_target_properties(bagcheck_gen PROPERTIES EXPORT_NAME gen)
