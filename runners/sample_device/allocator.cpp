#include "allocator.hpp"

#include <c10/core/impl/alloc_cpu.h>

#include <cstddef>
#include <cstring>

#include "device.hpp"
#include "faults.hpp"

namespace bagcheck::sample {
namespace {

class SampleAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    // Every use of the device starts here, so this reaches hosts that skip bagcheck_initialize.
    TORCH_CHECK(fault_error().empty(), fault_error());
    void* data = c10::alloc_cpu(bytes);
    // All ones is NaN or -1: a kernel that leaves an element unwritten cannot pass by luck.
    if (bytes > 0) std::memset(data, 0xff, bytes);
    return {data, data, raw_deleter(), device()};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &c10::free_cpu; }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

}  // namespace

c10::Allocator* allocator() {
  // Never destroyed, as tensors may outlive this library's statics.
  static auto* const instance = new SampleAllocator;
  return instance;
}

}  // namespace bagcheck::sample
