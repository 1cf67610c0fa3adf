#pragma once

#include <optional>

#include "ops/lookup/lookup.hpp"

namespace bagcheck::timing {

/// How the backend takes a lookup.
enum class Interface { Function, Prepared, TableBatched };
enum class IndexOrder { Uniform, Skewed, Sorted };
enum class BagLengths { Even, Ragged, MostlyEmpty, Matrix };
enum class PaddingUse { None, Unused, Mostly };

/// A lookup to time, in the few numbers that a search can vary.
struct Workload {
  lookup::OpName op = lookup::OpName::EmbeddingBag;
  Interface interface = Interface::Function;
  std::uint64_t seed = 0;

  std::int64_t rows = 4096;
  std::int64_t columns = 64;
  std::int64_t indices = 8192;
  /// On average.
  std::int64_t bag_length = 32;

  IndexOrder order = IndexOrder::Uniform;
  /// How many of the indices name one row.
  std::int64_t hot_uses = 0;
  BagLengths lengths = BagLengths::Even;
  /// How many of the indices are in one bag. The other bags share the rest.
  std::int64_t long_bag = 0;
  PaddingUse padding = PaddingUse::None;

  lookup::Mode mode = lookup::Mode::Sum;
  DType dtype = DType::Float32;
  DType index_dtype = DType::Int64;
  bool inference = false;
  /// For a table-batched lookup: a fused step.
  bool sparse = false;
  bool weighted = false;
  bool scale_grad_by_freq = false;
  bool include_last_offset = false;
  bool max_norm = false;
  Layout weight_layout = Layout::Contiguous;
  Layout input_layout = Layout::Contiguous;
  Layout upstream_layout = Layout::Contiguous;
  std::int64_t threads = 1;

  auto operator<=>(const Workload&) const = default;
};

/// With rows and indices that are fewer by this factor.
Workload reduced(Workload workload, std::int64_t factor);

/// Null if its options do not go together.
std::optional<Case> case_of(const Workload& workload);

/// The same work, as PyTorch's own function takes it.
Workload as_function(Workload workload);

}  // namespace bagcheck::timing
