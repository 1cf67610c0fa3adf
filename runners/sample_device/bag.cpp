// The kernels of `embedding_bag`. As on PyTorch/XLA, the forward that prepares for a backward
// (_embedding_bag) has none and falls back. So does the gradient of per_sample_weights.
#include <ATen/ops/_embedding_bag_backward.h>
#include <ATen/ops/_embedding_bag_forward_only.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "fallback.hpp"
#include "faults.hpp"
#include "memory.hpp"

namespace bagcheck::sample {
namespace {

// ATen passes the mode as these integers.
enum class Mode : std::int64_t { Sum = 0, Mean = 1, Max = 2 };

constexpr std::int64_t kNoPadding = -1;

// One position of the input: the row that it names, and its per-sample weight.
struct Term {
  std::int64_t row;
  double factor;
};
using Bag = std::vector<Term>;

bool is_given(const std::optional<at::Tensor>& tensor) { return tensor && tensor->defined(); }

// Splits the input into `count` bags and leaves out the padding.
std::vector<Bag> read_bags(const at::Tensor& indices, const at::Tensor& offsets,
                           const std::optional<at::Tensor>& per_sample_weights, std::int64_t count,
                           std::int64_t num_weights, std::int64_t padding_idx) {
  const at::ScalarType index_type = c10::promoteTypes(indices.scalar_type(), offsets.scalar_type());
  TORCH_CHECK(index_type == at::kInt || index_type == at::kLong,
              "indices and offsets must be int32 or int64");
  TORCH_CHECK(indices.dim() == 1 && offsets.dim() == 1, "indices and offsets must be 1-D");
  TORCH_CHECK(0 <= count && count <= offsets.numel(), "there are too few offsets");
  TORCH_CHECK(!is_given(per_sample_weights) || per_sample_weights->sizes() == indices.sizes(),
              "per_sample_weights must have the shape of the indices");

  const auto rows = read_indices(indices, num_weights);
  const auto factors = is_given(per_sample_weights) ? read_values(*per_sample_weights)
                                                    : std::vector<double>(rows.size(), 1);
  auto starts = read_integers(offsets);
  TORCH_CHECK(starts.empty() || starts.front() == 0, "the first offset must be 0");
  starts.push_back(std::ssize(rows));
  TORCH_CHECK(std::ranges::is_sorted(starts), "offsets must not decrease or pass the input's end");

  std::vector<Bag> bags(count);
  for (std::int64_t bag = 0; bag < count; ++bag) {
    for (std::int64_t position = starts[bag]; position < starts[bag + 1]; ++position) {
      if (rows[position] != padding_idx) bags[bag].push_back({rows[position], factors[position]});
    }
  }
  return bags;
}

// One element of the output, in sum or max mode.
double reduce(const Bag& bag, Mode mode, const std::vector<double>& table, std::int64_t columns,
              std::int64_t column) {
  const auto value = [&](const Term& term) { return table[term.row * columns + column]; };
  double result = 0;
  if (mode == Mode::Sum) {
    for (const Term& term : bag) result += term.factor * value(term);
  } else if (!bag.empty()) {
    if (!has_fault(Fault::MaxStartsFromZero)) result = value(bag.front());
    for (const Term& term : bag) result = std::max(result, value(term));
  }
  return result;
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> bag_forward_only(
    const at::Tensor& weight, const at::Tensor& indices, const at::Tensor& offsets,
    bool scale_grad_by_freq, std::int64_t mode_number, bool sparse,
    const std::optional<at::Tensor>& per_sample_weights, bool include_last_offset,
    std::int64_t padding_idx) {
  const auto mode = static_cast<Mode>(mode_number);
  // The kernel declines what pytorch/xla#6951 declines.
  if (mode == Mode::Mean || scale_grad_by_freq || sparse || padding_idx != kNoPadding) {
    return OnCpu<at::_ops::_embedding_bag_forward_only>::call(
        weight, indices, offsets, scale_grad_by_freq, mode_number, sparse, per_sample_weights,
        include_last_offset, padding_idx);
  }
  TORCH_CHECK(mode == Mode::Sum || mode == Mode::Max, "unknown mode ", mode_number);
  TORCH_CHECK(weight.dim() == 2, "weight must be 2-D");
  TORCH_CHECK(weight.is_floating_point(), "weight must have a floating-point dtype");
  if (is_given(per_sample_weights)) {
    TORCH_CHECK(mode == Mode::Sum, "per_sample_weights needs sum mode");
    TORCH_CHECK(per_sample_weights->dtype() == weight.dtype(),
                "per_sample_weights must have the dtype of weight");
  }

  const std::int64_t count = offsets.numel() - (include_last_offset ? 1 : 0);
  const std::int64_t columns = weight.size(1);
  const auto bags =
      read_bags(indices, offsets, per_sample_weights, count, weight.size(0), padding_idx);
  const auto table = read_values(weight);

  std::vector<double> output;
  for (const Bag& bag : bags) {
    for (std::int64_t column = 0; column < columns; ++column) {
      output.push_back(reduce(bag, mode, table, columns, column));
    }
  }
  // offset2bag, bag_size and max_indices serve only a backward, and none follows.
  const auto unused = [&] { return at::empty({0}, offsets.options()); };
  return {write_values(std::move(output), {count, columns}, weight.scalar_type()), unused(),
          unused(), unused()};
}

// offset2bag and bag_size differ between CPU's code paths, so the kernel finds the bags afresh.
at::Tensor bag_backward(const at::Tensor& grad, const at::Tensor& indices,
                        const at::Tensor& offsets, const at::Tensor& offset2bag,
                        const at::Tensor& bag_size, const at::Tensor& max_indices,
                        std::int64_t num_weights, bool scale_grad_by_freq, std::int64_t mode_number,
                        bool sparse, const std::optional<at::Tensor>& per_sample_weights,
                        std::int64_t padding_idx) {
  // The device has no sparse tensors, so it answers in dense form, as pytorch/xla#7584 does.
  if (sparse) {
    TORCH_CHECK_NOT_IMPLEMENTED(!has_fault(Fault::SparseBackwardRaises),
                                "the sample device has no sparse tensors");
    return OnCpu<at::_ops::_embedding_bag_backward>::call(
        grad, indices, offsets, offset2bag, bag_size, max_indices, num_weights, scale_grad_by_freq,
        mode_number, /*sparse=*/false, per_sample_weights, padding_idx);
  }
  const auto mode = static_cast<Mode>(mode_number);
  const std::int64_t count = grad.size(0);
  const std::int64_t columns = grad.size(1);
  const auto bags =
      read_bags(indices, offsets, per_sample_weights, count, num_weights, padding_idx);
  const auto upstream = read_values(grad);
  const auto winners = read_integers(max_indices);

  std::vector<std::int64_t> uses(num_weights);
  for (const std::int64_t row : read_integers(indices)) ++uses[row];

  std::vector<double> result(num_weights * columns);
  for (std::int64_t bag = 0; bag < count; ++bag) {
    // An empty bag has no winner in max mode, whatever max_indices says.
    if (bags[bag].empty()) continue;
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::int64_t element = bag * columns + column;
      if (mode == Mode::Max) {
        result.at(winners.at(element) * columns + column) += upstream[element];
        continue;
      }
      for (const Term& term : bags[bag]) {
        double share = term.factor * upstream[element];
        if (mode == Mode::Mean) share /= static_cast<double>(bags[bag].size());
        if (scale_grad_by_freq) share /= static_cast<double>(uses[term.row]);
        result[term.row * columns + column] += share;
      }
    }
  }
  return write_values(std::move(result), {num_weights, columns}, grad.scalar_type());
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  if (!has_fault(Fault::NoForwardOnlyKernel)) {
    library.impl("_embedding_bag_forward_only", &bag_forward_only);
  }
  if (!has_fault(Fault::NoBagBackwardKernel)) {
    library.impl("_embedding_bag_backward", &bag_backward);
  }
}

}  // namespace bagcheck::sample
