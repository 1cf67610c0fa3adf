// The kernels of `embedding`. max_norm is a separate operator, which falls back.
#include <ATen/ops/embedding_backward.h>
#include <ATen/ops/embedding_dense_backward.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "fallback.hpp"
#include "faults.hpp"
#include "memory.hpp"

namespace bagcheck::sample {
namespace {

at::Tensor embedding(const at::Tensor& weight, const at::Tensor& indices,
                     std::int64_t /*padding_idx*/, bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  TORCH_CHECK(weight.dim() == 2, "weight must be 2-D");
  TORCH_CHECK(indices.scalar_type() == at::kInt || indices.scalar_type() == at::kLong,
              "indices must be int32 or int64");
  const auto rows = read_indices(indices, weight.size(0));

  std::vector<std::int64_t> shape = indices.sizes().vec();
  shape.push_back(weight.size(1));
  at::Tensor output = at::empty(shape, weight.options());

  // Copying bytes serves every dtype and keeps every bit.
  const at::Tensor table = host_view(weight).contiguous();
  const std::int64_t row_bytes = weight.size(1) * weight.element_size();
  const auto* from = static_cast<const std::byte*>(table.data_ptr());
  auto* to = static_cast<std::byte*>(output.data_ptr());
  for (const std::int64_t row : rows) to = std::copy_n(from + row * row_bytes, row_bytes, to);
  return output;
}

at::Tensor embedding_dense_backward(const at::Tensor& grad, const at::Tensor& indices,
                                    std::int64_t num_weights, std::int64_t padding_idx,
                                    bool scale_grad_by_freq) {
  if (!grad.is_floating_point()) {
    return OnCpu<at::_ops::embedding_dense_backward>::call(grad, indices, num_weights, padding_idx,
                                                           scale_grad_by_freq);
  }
  TORCH_CHECK(indices.dim() > 0 || !has_fault(Fault::ScalarIndexBackwardRaises),
              "embedding backward needs indices with at least one dimension");
  if (has_fault(Fault::PaddingGetsGradient)) padding_idx = -1;

  const std::int64_t columns = grad.size(-1);
  TORCH_CHECK(grad.numel() == indices.numel() * columns, "grad must have one row per index");
  const auto rows = read_indices(indices, num_weights);
  const auto upstream = read_values(grad);

  std::vector<std::int64_t> uses(num_weights);
  for (const std::int64_t row : rows) ++uses[row];

  std::vector<double> result(num_weights * columns);
  for (std::int64_t position = 0; position < std::ssize(rows); ++position) {
    const std::int64_t row = rows[position];
    if (row == padding_idx) continue;
    const double divisor = scale_grad_by_freq ? static_cast<double>(uses[row]) : 1;
    for (std::int64_t column = 0; column < columns; ++column) {
      result[row * columns + column] += upstream[position * columns + column] / divisor;
    }
  }
  return write_values(std::move(result), {num_weights, columns}, grad.scalar_type());
}

// The device has no sparse tensors, so it answers with the same gradient in dense form.
at::Tensor embedding_backward(const at::Tensor& grad, const at::Tensor& indices,
                              std::int64_t num_weights, std::int64_t padding_idx,
                              bool scale_grad_by_freq, bool sparse) {
  if (sparse) {
    return OnCpu<at::_ops::embedding_backward>::call(grad, indices, num_weights, padding_idx,
                                                     scale_grad_by_freq, /*sparse=*/false);
  }
  return at::embedding_dense_backward(grad, indices, num_weights, padding_idx, scale_grad_by_freq);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("embedding", &embedding);
  library.impl("embedding_backward", &embedding_backward);
  library.impl("embedding_dense_backward", &embedding_dense_backward);
}

}  // namespace bagcheck::sample
