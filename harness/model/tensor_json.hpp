#pragma once

#include "model/json_node.hpp"
#include "model/tensor.hpp"

namespace bagcheck {

/// What a tensor has where its file says nothing.
struct TensorDefaults {
  DType dtype;
  bool requires_grad;
};

/// `room` is how many more elements the case may hold; this tensor's are taken from it.
Tensor read_tensor(const JsonNode& node, TensorDefaults defaults, std::int64_t& room);

/// The shortest form that reads back as the same tensor.
Json tensor_to_json(const Tensor& tensor, TensorDefaults defaults);

}  // namespace bagcheck
