include(BagcheckFolder)
include(BagcheckResources)

add_library(bagcheck_dependencies INTERFACE)
target_link_libraries(bagcheck_dependencies INTERFACE
  Boost::headers ${BAGCHECK_FMT} nlohmann_json::nlohmann_json rapidcheck Threads::Threads)
target_compile_options(bagcheck_dependencies INTERFACE
  $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>)

# In the order of docs/architecture.md.
bagcheck_folder(support)
bagcheck_folder(core USES support)
bagcheck_folder(query USES core)
bagcheck_folder(numerics USES core)
bagcheck_folder(generate USES query numerics)
bagcheck_folder(ops USES generate BATCH 15)
bagcheck_folder(profile USES ops)
bagcheck_folder(results USES profile)
bagcheck_folder(plan USES results)
bagcheck_folder(catalog USES results)
bagcheck_folder(protocol USES core)
bagcheck_folder(judge USES results protocol)
bagcheck_folder(runner USES judge catalog)
bagcheck_folder(backend USES runner plan)
bagcheck_folder(triage USES backend)
bagcheck_folder(gate USES triage)
bagcheck_folder(run USES gate)
bagcheck_folder(golden USES run)
bagcheck_folder(report USES judge)
target_compile_definitions(bagcheck_catalog PRIVATE BAGCHECK_VERSION="${PROJECT_VERSION}")

# All of the above in one library, for the command line, the GoogleTest adapter and the tests.
get_directory_property(folders BAGCHECK_FOLDERS)
bagcheck_embed_resources("${CMAKE_CURRENT_BINARY_DIR}/resources.cpp")
add_library(bagcheck_harness STATIC "${CMAKE_CURRENT_BINARY_DIR}/resources.cpp")
target_link_libraries(bagcheck_harness PUBLIC ${folders})
set_target_properties(bagcheck_harness PROPERTIES POSITION_INDEPENDENT_CODE ON)

# So that what is shipped runs on machines with an older libstdc++.
add_library(bagcheck_own_runtime INTERFACE)
if(LINUX)
  target_link_options(bagcheck_own_runtime INTERFACE
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()

bagcheck_folder(cli USES golden report)
target_link_libraries(bagcheck_cli PUBLIC CLI11::CLI11)
# Parsing flags is not worth the time that optimising CLI11 takes.
target_compile_options(bagcheck_cli PRIVATE $<$<CONFIG:Release>:-O1>)
add_executable(bagcheck)
target_link_libraries(bagcheck PRIVATE bagcheck_cli bagcheck_harness bagcheck_own_runtime)
set_target_properties(bagcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/libexec/bagcheck/python-path" CONTENT "@BAGCHECK_PYTHON@\n" @ONLY)

add_subdirectory(gtest)
add_subdirectory(gen)
