// Points the loaded libraries' calls of some functions elsewhere, by rewriting their relocations.
// Unlike LD_PRELOAD, this works in a running process, for chosen libraries, and not for its
// children.
#pragma once

#include <dlfcn.h>

#include <span>

namespace bagcheck::guard {

enum class Callers {
  All,
  Backend,  ///< Libraries that may hold kernels, and came after the first call of `redirect`.
  BackendAndTorch,  ///< Also the one in which torch allocates its tensors.
};

struct Redirection {
  const char* symbol;
  void* replacement;
  Callers callers;
  void* original = ::dlsym(RTLD_DEFAULT, symbol);
};

/// For the libraries that are new since the last call. It is cheap if there are none.
void redirect(std::span<const Redirection> redirections);

}  // namespace bagcheck::guard
