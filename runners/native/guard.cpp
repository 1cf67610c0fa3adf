#include "guard.hpp"

#include <ATen/EmptyTensor.h>
#include <dlfcn.h>

namespace bagcheck::native {

#define BAGCHECK_FIND(function) find<decltype(function)>(#function)

template <typename Function>
Function* Guard::find(const char* name) const {
  return reinterpret_cast<Function*>(::dlsym(library_, name));
}

Guard::Guard(const std::string& path)
    : is_wanted_(!path.empty()), library_(is_wanted_ ? ::dlopen(path.c_str(), RTLD_NOW) : nullptr) {
  if (library_ != nullptr) BAGCHECK_FIND(bagcheck_guard_install)();
}

std::string Guard::start(bool on_cpu) {
  if (!is_wanted_) return "";
  const std::string off = "the memory guards are off, as ";
  if (library_ == nullptr) return off + "their library is not installed";
  if (const char* cause = BAGCHECK_FIND(bagcheck_guard_start)()) return off + cause;
  BAGCHECK_FIND(bagcheck_guard_begin)(false, false);
  const at::TensorBase fresh = at::detail::empty_cpu({64}, at::kByte);
  BAGCHECK_FIND(bagcheck_guard_end)();
  if (std::string_view(static_cast<const char*>(fresh.const_data_ptr()), 64) !=
      std::string(64, '\xff'))
    return off + "this torch has an allocator of its own";
  on_cpu_ = on_cpu;
  begin_ = BAGCHECK_FIND(bagcheck_guard_begin);
  input_ = BAGCHECK_FIND(bagcheck_guard_input);
  end_ = BAGCHECK_FIND(bagcheck_guard_end);
  return on_cpu ? "" : "the memory guards cover only what this device allocates on the host";
}

void Guard::begin(bool before) const {
  if (begin_ != nullptr) begin_(before, false);
}

bool Guard::place_input(std::string_view bytes, std::string_view name, bool writable) const {
  return on_cpu_ && input_(bytes.data(), bytes.size(), std::string(name).c_str(), writable);
}

std::optional<Breach> Guard::end(std::span<const ResultInMemory> results) const {
  const int fault = end_ != nullptr ? end_() : 0;
  if (fault == 0) return std::nullopt;
  for (const ResultInMemory& result : results)
    BAGCHECK_FIND(bagcheck_guard_name)(result.start, result.label.c_str());
  return Breach{static_cast<BreachKind>(fault - 1), BAGCHECK_FIND(bagcheck_guard_faulty_input)(),
                BAGCHECK_FIND(bagcheck_guard_describe)()};
}

#undef BAGCHECK_FIND

}  // namespace bagcheck::native
