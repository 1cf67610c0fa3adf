#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "ops/lookup/options.hpp"
#include "ops/table_batched_embedding_bag/batch.hpp"
#include "support/limits.hpp"

namespace bagcheck::table_batched_embedding_bag {
namespace {

bool is_index_tensor(const Tensor& tensor) {
  return tensor.dtype() == DType::Int64 || tensor.dtype() == DType::Int32;
}

bool all_within(std::span<const double> values, std::int64_t least, std::int64_t most) {
  return std::ranges::all_of(values, [&](double value) {
    return value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
           value == std::trunc(value);
  });
}

/// Throws Misfit unless it is absent, or whole numbers of this shape. -1 is any size
/// from 1.
void require_numbers(const Case& test_case, std::string_view name, const Shape& shape,
                     std::int64_t least, std::int64_t most) {
  const Tensor* tensor = test_case.tensor(name);
  if (tensor == nullptr) return;
  const auto fits = [](std::int64_t size, std::int64_t due) {
    return due < 0 ? size > 0 : size == due;
  };
  if (!is_index_tensor(*tensor) || !std::ranges::equal(tensor->shape(), shape, fits) ||
      !all_within(tensor->values(), least, most)) {
    std::vector<std::string> sizes;
    for (const std::int64_t size : shape) sizes.push_back(size < 0 ? "n" : std::to_string(size));
    throw Misfit(name, fmt::format("expected int64 or int32 from {} to {}, in the shape [{}]",
                                   least, most, fmt::join(sizes, ", ")));
  }
}

void check_options(const BatchedLookup& call) {
  if (call.table_bits &&
      (call.learning_rate || call.backward() || call.batch_sizes || call.feature_requires_grad)) {
    throw Misfit("table_bits", R"(inference has no training options, and needs "autograd": "off")");
  }
  if (!call.table_bits &&
      (call.scale_bias || call.remapping || call.row_alignment || !call.remaps_by_array)) {
    throw Misfit("scale_bias, index_remapping and row_alignment need table_bits");
  }
  if (call.row_alignment.value_or(1) < 1 || call.row_alignment > 1024) {
    throw Misfit("row_alignment", "expected a number from 1 to 1024");
  }
  if (call.stochastic_rounding && !call.learning_rate) {
    throw Misfit("stochastic_rounding", "this needs a learning_rate");
  }
  if (call.pooling == Pooling::None && (call.sample_weights || call.batch_sizes)) {
    throw Misfit("pooling_mode", "without pooling there are no sample weights or batch sizes");
  }
  if (call.sample_weights && call.sample_weights->dtype() != DType::Float32) {
    throw Misfit("per_sample_weights", "only float32 is modelled");
  }
  if (call.indices.rank() != 1 || !is_index_tensor(call.indices) || call.offsets.rank() != 1 ||
      !is_index_tensor(call.offsets)) {
    throw Misfit("indices and offsets must be 1-D, and int64 or int32");
  }
}

void check_optimizer(const BatchedLookup& call) {
  const bool is_adam = call.optimizer == Optimizer::Adam;
  const bool has_state = call.optimizer != Optimizer::Sgd;
  if ((has_state || call.iterations != 1) && !(call.learning_rate && call.backward()))
    throw Misfit("optimizer and iterations need a learning_rate and a backward");
  if (!(call.eps > 0) || !(std::min(call.beta1, call.beta2) >= 0) ||
      std::max(call.beta1, call.beta2) >= 1)
    throw Misfit("eps must be above 0, and beta1 and beta2 from 0 to below 1");
  if ((call.momentum1 && !has_state) || call.momentum2.has_value() != (is_adam && call.momentum1) ||
      call.step.has_value() != call.momentum2.has_value())
    throw Misfit("the state is momentum1 for Adagrad, and momentum1, momentum2 and step for Adam");
  for (const auto* state : {&call.momentum1, &call.momentum2}) {
    const bool may_be_negative = is_adam && state == &call.momentum1;
    const auto fits = [&](double value) {
      return std::isfinite(value) && (may_be_negative || value >= 0);
    };
    if (*state &&
        ((*state)->shape() != Shape{call.state_size()} || (*state)->dtype() != DType::Float32 ||
         (*state)->layout() != Layout::Contiguous ||
         !std::ranges::all_of((*state)->values(), fits)))
      throw Misfit(fmt::format(
          "a momentum must be {} finite float32 values in a row, and squares not negative",
          call.state_size()));
  }
  if (call.iterations < 1 || call.iterations > 100)
    throw Misfit("iterations", "expected a number from 1 to 100");
  if (call.iterations > 1 && (call.sample_weights_grad() || (has_state && !call.momentum1)))
    throw Misfit("iterations",
                 "this needs the optimizer's state, and sample weights without a gradient");
}

void check_tables(const BatchedLookup& call) {
  double elements = 0;
  std::int64_t rows = 0;
  for (std::int64_t at = 0; at < call.table_count(); ++at) {
    rows += call.rows_of(at);
    elements += static_cast<double>(call.rows_of(at) * call.columns_of(at));
  }
  const Tensor& weights = call.weights;
  if (weights.rank() != 1 || static_cast<double>(weights.count()) != elements ||
      weights.layout() != Layout::Contiguous ||
      (weights.dtype() != DType::Float32 && weights.dtype() != DType::Float16)) {
    throw Misfit(
        "weights",
        fmt::format(
            "expected the {} elements of all tables, 1-D and contiguous, in float32 or float16",
            elements));
  }
  if (!call.table_bits) return;
  const auto& scale_bias = call.scale_bias;
  if (std::ranges::min(call.table_bits->values()) <= 8 &&
      (!scale_bias || scale_bias->shape() != Shape{rows, 2} ||
       scale_bias->dtype() != DType::Float16)) {
    throw Misfit(fmt::format("scale_bias must be float16, in the shape [{}, 2]", rows));
  }
  for (const Table& table : tables_of(call)) {
    const Tensor& values = table.values;
    const bool fits =
        table.holds_codes()
            ? all_within(values.values(), 0, (1 << table.bits) - 1)
            : table.bits == 32 ||
                  values.with_dtype(DType::Float16).with_dtype(values.dtype()) == values;
    if (std::ranges::count(kTableBits, table.bits) == 0 || !fits ||
        table.columns() % table.column_step() != 0) {
      throw Misfit("table_bits", "each is 32, 16, 8, 4 or 2, and its table's rows fit whole bytes");
    }
    if (!all_within(table.remapping, -1, table.rows() - 1)) {
      throw Misfit("index_remapping", "each entry must be a row of its table, or -1");
    }
  }
}

/// Only the modules with a bounds check promise to refuse anything.
Validity refusal(const BatchedLookup& call, BrokenRule rule, std::string_view reason) {
  const bool checked = call.kernel() != ComputeKernel::Dense;
  return {checked ? Requirement::Refuse : Requirement::Disputed, rule, reason, true};
}

std::optional<Validity> check_indices(const BatchedLookup& call, const Batch& batch) {
  for (const FeatureBags& feature : batch.features) {
    for (const Bag& bag : feature.bags) {
      for (const auto [index, weight] : bag.members) {
        if (index >= batch.table_of(feature).index_count()) {
          return refusal(call, lookup::Rule::IndexTooLarge, "an index is past its table");
        }
        if (index < -1) return refusal(call, lookup::Rule::NegativeIndex, "an index is negative");
        if (index < 0) {
          return Validity{Requirement::Disputed, Rule::None,
                          "some kernels take -1 for a pruned row"};
        }
      }
    }
  }
  return std::nullopt;
}

bool is_unimplemented(const BatchedLookup& call, const Batch& batch) {
  std::set<std::int64_t> used;
  for (const FeatureBags& feature : batch.features) used.insert(feature.table);
  const auto is_unaligned = [](const Table& table) { return table.columns() % 4 != 0; };
  const bool mixes_dtypes = call.indices.dtype() != call.offsets.dtype();
  return used.size() < batch.tables.size() ||
         (call.kernel() == ComputeKernel::Quant && mixes_dtypes) ||
         (call.kernel() == ComputeKernel::Fused && std::ranges::any_of(batch.tables, is_unaligned));
}

}  // namespace

void check(const Case& test_case) {
  const BatchedLookup call = BatchedLookup::from(test_case);
  const auto require = [&](const auto&... how) { require_numbers(test_case, how...); };
  require("embedding_specs", Shape{-1, 2}, 1, limits::kElements);
  require("feature_table_map", Shape{-1}, 0, call.table_count() - 1);
  require("feature_requires_grad", Shape{call.feature_count()}, 0, 1);
  require("batch_size_per_feature_per_rank", Shape{call.feature_count(), -1}, 0, limits::kElements);
  require("table_bits", Shape{call.table_count()}, 2, 32);
  require("index_remapping", Shape{call.table_count(), -1}, -1, limits::kElements);
  require("step", Shape{}, 0, limits::kElements);
  check_options(call);
  check_optimizer(call);
  check_tables(call);
  if (!call.grad_output || check_bags(call)) return;
  const Shape shape = output_shape(call, batch_of(call));
  if (call.grad_output->shape() != shape || call.grad_output->dtype() != call.output_dtype) {
    throw Misfit("grad_output", fmt::format("expected {}, in the shape {}",
                                            name_of(call.output_dtype), shape_text(shape)));
  }
}

std::optional<Validity> check_bags(const BatchedLookup& call) {
  const std::vector<double>& offsets = call.offsets.values();
  const std::int64_t bags = std::ssize(offsets) - 1;
  const auto& sizes = call.batch_sizes;
  if (bags < 0 || (sizes ? std::reduce(sizes->values().begin(), sizes->values().end()) !=
                               static_cast<double>(bags)
                         : bags % call.feature_count() != 0)) {
    return refusal(call, Rule::OffsetsCount, "the features cannot share this many offsets");
  }
  if (call.sample_weights && call.sample_weights->shape() != call.indices.shape()) {
    return refusal(call, lookup::Rule::SampleWeightsShape,
                   "per_sample_weights is not shaped like the indices");
  }
  const auto count = static_cast<double>(call.indices.count());
  if (offsets.back() > count) {
    return refusal(call, lookup::Rule::LastOffsetTooLarge, "the last offset is past the indices");
  }
  if (offsets.back() < count) {
    return refusal(call, lookup::Rule::IndicesAfterClosingOffset,
                   "indices are left after the closing offset");
  }
  if (!std::ranges::is_sorted(offsets)) {
    return refusal(call, lookup::Rule::DecreasingOffsets, "the offsets decrease");
  }
  if (offsets.front() == 0) return std::nullopt;
  return Validity{Requirement::Disputed, lookup::Rule::FirstOffsetNotZero,
                  "the first offset is not 0"};
}

Validity validity(const BatchedLookup& call) {
  if (const auto objection = check_bags(call)) return *objection;
  if (call.pooling == Pooling::None && call.has_mixed_widths()) {
    return refusal(call, Rule::MixedWidthsUnpooled, "tables of different widths are not pooled");
  }
  const Batch batch = batch_of(call);
  if (const auto objection = check_indices(call, batch)) return *objection;
  if (call.learning_rate && call.autograd == Autograd::Twice) {
    return {.requirement = Requirement::Open, .reason = "the first backward changes the tables"};
  }
  if (!is_unimplemented(call, batch)) return {};
  return {.requirement = Requirement::ComputeOrRefuse, .reason = "FBGEMM does not implement it"};
}

}  // namespace bagcheck::table_batched_embedding_bag
