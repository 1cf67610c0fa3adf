# Finds libtorch and defines the imported target Torch::Torch.
#
# PyTorch's own TorchConfig.cmake demands a CUDA toolkit whenever torch was built with CUDA, which
# is true of every Linux wheel on PyPI. bagcheck compiles no device code, so it needs none.
#
# Input:  BAGCHECK_TORCH_ROOT  site-packages/torch, a libtorch folder or a conda prefix.
#                              Without it, CMake's usual places are searched.
# Output: Torch_FOUND, Torch_VERSION, Torch_LIBRARY_DIR, Torch_CXX11_ABI (0 or 1)

include(FindPackageHandleStandardArgs)

# Nothing is cached, so that a new root takes effect in an existing build folder.
foreach(_torch_name IN ITEMS INCLUDE_DIR torch_LIBRARY torch_cpu_LIBRARY c10_LIBRARY VERSION)
  unset(Torch_${_torch_name})
endforeach()

set(_torch_search "")
if(BAGCHECK_TORCH_ROOT)
  set(_torch_search PATHS "${BAGCHECK_TORCH_ROOT}/lib" NO_DEFAULT_PATH)
endif()
foreach(_torch_name IN ITEMS torch torch_cpu c10)
  find_library(Torch_${_torch_name}_LIBRARY ${_torch_name} ${_torch_search} NO_CACHE)
  # In conda, site-packages/torch/lib only links to PREFIX/lib, where the libraries' own
  # dependencies are. The headers are in PREFIX/include.
  if(Torch_${_torch_name}_LIBRARY)
    file(REAL_PATH "${Torch_${_torch_name}_LIBRARY}" Torch_${_torch_name}_LIBRARY)
  endif()
endforeach()

if(Torch_c10_LIBRARY)
  cmake_path(GET Torch_c10_LIBRARY PARENT_PATH Torch_LIBRARY_DIR)
  find_path(Torch_INCLUDE_DIR ATen/ATen.h
    PATHS "${Torch_LIBRARY_DIR}/.." ${BAGCHECK_TORCH_ROOT} ${CMAKE_SYSTEM_PREFIX_PATH}
    PATH_SUFFIXES include NO_DEFAULT_PATH NO_CACHE)
endif()

if(Torch_INCLUDE_DIR)
  # Newer releases keep the numbers in the first of these headers.
  foreach(_torch_name IN ITEMS headeronly csrc/api/include/torch)
    set(_torch_header "${Torch_INCLUDE_DIR}/torch/${_torch_name}/version.h")
    if(NOT Torch_VERSION AND EXISTS "${_torch_header}")
      file(STRINGS "${_torch_header}" _torch_lines
        REGEX "^#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
      string(REGEX MATCHALL "[0-9]+" _torch_numbers "${_torch_lines}")
      list(JOIN _torch_numbers "." Torch_VERSION)
    endif()
  endforeach()
endif()

find_package_handle_standard_args(Torch
  REQUIRED_VARS Torch_torch_LIBRARY Torch_torch_cpu_LIBRARY Torch_c10_LIBRARY Torch_INCLUDE_DIR
  VERSION_VAR Torch_VERSION
  REASON_FAILURE_MESSAGE
    "Set BAGCHECK_TORCH_ROOT to site-packages/torch, a libtorch folder or a conda prefix.")

if(Torch_FOUND AND NOT TARGET Torch::Torch)
  # Older wheels use libstdc++'s old std::string. The mangled names tell which.
  file(STRINGS "${Torch_c10_LIBRARY}" _torch_symbol
    REGEX "^_ZN3c105Error.*__cxx11" LIMIT_COUNT 1)
  list(LENGTH _torch_symbol Torch_CXX11_ABI)

  add_library(Torch::Torch INTERFACE IMPORTED)
  target_include_directories(Torch::Torch SYSTEM INTERFACE
    "${Torch_INCLUDE_DIR}" "${Torch_INCLUDE_DIR}/torch/csrc/api/include")
  target_compile_definitions(Torch::Torch INTERFACE _GLIBCXX_USE_CXX11_ABI=${Torch_CXX11_ABI})
  # No symbol of libtorch.so is used, but loading it is what registers CUDA's kernels.
  target_link_libraries(Torch::Torch INTERFACE
    -Wl,--push-state,--no-as-needed
    "${Torch_torch_LIBRARY}" "${Torch_torch_cpu_LIBRARY}" "${Torch_c10_LIBRARY}"
    -Wl,--pop-state)
  # torch's own dependencies resolve at run time; the linker may only see an older libc or none.
  target_link_options(Torch::Torch INTERFACE LINKER:--allow-shlib-undefined)
endif()
