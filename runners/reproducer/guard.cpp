// Lets a stray access end the program, where bagcheck's guard library is installed.
#include <ATen/EmptyTensor.h>
#include <dlfcn.h>
#include <torch/types.h>

// Without the library it does nothing.
class MemoryGuard {
 public:
  explicit MemoryGuard(const char* path) : library_(dlopen(path, RTLD_NOW)) {
    call<void>("bagcheck_guard_install");
  }

  void begin(bool before) const {
    if (call<const char*>("bagcheck_guard_start") == nullptr)
      call<void>("bagcheck_guard_begin", before, true);
  }

  at::Tensor place(at::Tensor tensor, const char* name, bool writable = false) const {
    tensor = tensor.contiguous();
    const bool placed =
        call<bool>("bagcheck_guard_input", tensor.data_ptr(), tensor.nbytes(), name, writable);
    return placed ? at::Tensor(at::detail::empty_cpu(tensor.sizes(), tensor.scalar_type()))
                  : tensor;
  }

 private:
  template <typename Result, typename... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    if (library_ == nullptr) return Result();
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library_, name))(arguments...);
  }

  void* library_;
};
