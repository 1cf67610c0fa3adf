// For a device that a shared library registers.
#include <dlfcn.h>
#include <torch/types.h>

void load_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  TORCH_CHECK(plugin, dlerror());
  if (void* initialize = dlsym(plugin, "bagcheck_initialize")) {
    const char* error = reinterpret_cast<const char* (*)()>(initialize)();
    TORCH_CHECK(!error, error);
  }
}
