#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What <bagcheck/gen.hpp> generates. Later releases only add members, at the end and with defaults.
namespace bagcheck::gen {

/// A strided view of a storage, as at::as_strided takes it.
struct Tensor {
  /// PyTorch's name: "float32", "bfloat16", "int64".
  std::string dtype;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t storage_offset = 0;
  /// The dtype holds each value exactly. The gaps of the view hold values that must not be read.
  std::vector<double> storage;
  bool requires_grad = false;
};

/// One call, with the arguments of torch.nn.functional.
struct Case {
  /// "embedding_bag" or "embedding".
  std::string op;
  Tensor input;
  Tensor weight;
  std::optional<std::int64_t> padding_idx;
  std::optional<double> max_norm;
  double norm_type = 2;
  bool scale_grad_by_freq = false;
  bool sparse = false;

  // Only `embedding_bag` has these four.
  std::optional<Tensor> offsets;
  /// "sum", "mean" or "max".
  std::string mode;
  std::optional<Tensor> per_sample_weights;
  bool include_last_offset = false;

  /// What backward starts from, if a tensor requires grad. If it is unset, start from ones.
  std::optional<Tensor> grad_output;

  /// The words of conditions, such as {"empty_bag", "true"} and {"rows", "8"}.
  std::map<std::string, std::string> features;
  /// The case as `bagcheck repro` takes it.
  std::string json;
};

}  // namespace bagcheck::gen
