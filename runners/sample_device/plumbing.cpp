// What torch and autograd need around any kernel: allocation, copies, views and a little
// arithmetic. Torch builds the rest (contiguous, casts, zeros, add_) out of these. They are the
// device's own, so that a call served by its own kernels reports no fallback.
#include <ATen/EmptyTensor.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/add.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/resize_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include <optional>

#include "allocator.hpp"
#include "memory.hpp"

namespace bagcheck::sample {
namespace {

constexpr c10::DispatchKeySet kDeviceKeys(c10::DispatchKey::PrivateUse1);

at::Tensor empty(at::IntArrayRef shape, std::optional<at::ScalarType> dtype,
                 std::optional<at::Layout>, std::optional<at::Device>, std::optional<bool>,
                 std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(shape, allocator(), kDeviceKeys, c10::dtype_or_default(dtype),
                                   format);
}

at::Tensor empty_strided(at::IntArrayRef shape, at::IntArrayRef strides,
                         std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                         std::optional<at::Device>, std::optional<bool>) {
  return at::detail::empty_strided_generic(shape, strides, allocator(), kDeviceKeys,
                                           c10::dtype_or_default(dtype));
}

at::Tensor copy_from(const at::Tensor& from, const at::Tensor& to, bool /*non_blocking*/) {
  host_view(to).copy_(host_view(from));
  return to;
}

// The CPU fallback writes mutated arguments back through this. Resizing resets the strides, so a
// tensor that has the right shape is left alone: max_norm must reach the table through its view.
at::Tensor copy_from_and_resize(const at::Tensor& from, const at::Tensor& to) {
  if (to.sizes() != from.sizes()) to.resize_(from.sizes());
  return copy_from(from, to, /*non_blocking=*/false);
}

at::Scalar read_scalar(const at::Tensor& self) { return host_view(self).item(); }

at::Tensor& fill(at::Tensor& self, const at::Scalar& value) {
  host_view(self).fill_(value);
  return self;
}

at::Tensor& zero(at::Tensor& self) { return fill(self, 0); }

// Makes the offsets of 2-D input.
at::Tensor& arange_out(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                       at::Tensor& out) {
  copy_from_and_resize(at::arange(start, end, step, out.scalar_type()), out);
  return out;
}

// Accumulates gradients.
at::Tensor& add_out(const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha,
                    at::Tensor& out) {
  copy_from_and_resize(at::add(host_view(self), host_view(other), alpha), out);
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", &empty);
  library.impl("empty_strided", &empty_strided);
  library.impl("_copy_from", &copy_from);
  library.impl("_copy_from_and_resize", &copy_from_and_resize);
  library.impl("_local_scalar_dense", &read_scalar);
  library.impl("fill_.Scalar", &fill);
  library.impl("zero_", &zero);
  library.impl("arange.start_out", &arange_out);
  library.impl("add.out", &add_out);

  // Views change only sizes and strides, so torch's own kernels serve any device.
  library.impl("as_strided", &at::native::as_strided_tensorimpl);
  library.impl("view", &at::native::view);
  library.impl("_reshape_alias", &at::native::_reshape_alias);
  // This one grows the storage with memcpy, which suits host memory only.
  library.impl("resize_", &at::native::resize_);
}

}  // namespace bagcheck::sample
