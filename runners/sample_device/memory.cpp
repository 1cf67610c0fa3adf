#include "memory.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include "device.hpp"

namespace bagcheck::sample {
namespace {

template <typename T>
std::vector<T> read_as(const at::Tensor& tensor) {
  std::vector<T> elements(tensor.numel());
  at::from_blob(elements.data(), tensor.sizes(), c10::CppTypeToScalarType<T>::value)
      .copy_(host_view(tensor));
  return elements;
}

}  // namespace

at::Tensor host_view(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

std::vector<double> read_values(const at::Tensor& tensor) { return read_as<double>(tensor); }

std::vector<std::int64_t> read_integers(const at::Tensor& tensor) {
  return read_as<std::int64_t>(tensor);
}

std::vector<std::int64_t> read_indices(const at::Tensor& indices, std::int64_t rows) {
  auto result = read_integers(indices);
  for (const std::int64_t index : result) {
    TORCH_CHECK_INDEX(0 <= index && index < rows, "index ", index, " is outside [0, ", rows, ")");
  }
  return result;
}

at::Tensor write_values(std::vector<double> values, at::IntArrayRef shape, at::ScalarType dtype) {
  at::Tensor result = at::empty(shape, at::TensorOptions(device()).dtype(dtype));
  host_view(result).copy_(at::from_blob(values.data(), shape, at::kDouble));
  return result;
}

}  // namespace bagcheck::sample
