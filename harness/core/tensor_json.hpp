#pragma once

#include "core/tensor.hpp"
#include "support/json_node.hpp"

namespace bagcheck {

/// What a tensor has where its file says nothing.
struct TensorDefaults {
  DType dtype;
  bool requires_grad;
};

/// `room` is how many more elements the case may hold; this tensor's are taken from it.
Tensor read_tensor(const JsonNode& node, TensorDefaults defaults, std::int64_t& room);

/// Fails if the fills anywhere below `node` make more elements than one case may hold. A few bytes
/// can ask for gigabytes, so this is checked before any of them is expanded.
void require_fills_to_fit(const JsonNode& node);

/// `tensor_to_json` writes absolute paths. This makes those below `json` relative to the file that
/// it will be written to, where both are in that file's folder or in the working directory.
Json with_relative_tensor_paths(Json json, const std::filesystem::path& destination);

/// The shortest form that reads back as the same tensor.
Json tensor_to_json(const Tensor& tensor, TensorDefaults defaults);

}  // namespace bagcheck
