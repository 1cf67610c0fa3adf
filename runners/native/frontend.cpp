#include "frontend.hpp"

#include <torch/enum.h>
#include <torch/nn/functional/embedding.h>

namespace bagcheck::native {
namespace {

namespace functional = torch::nn::functional;

template <typename Options>
Options shared_options(const Arguments& arguments) {
  Options options;
  options.padding_idx(arguments.get<std::int64_t>("padding_idx"));
  options.max_norm(arguments.get<double>("max_norm"));
  if (const auto norm_type = arguments.get<double>("norm_type")) options.norm_type(*norm_type);
  if (const auto scale = arguments.get<bool>("scale_grad_by_freq")) {
    options.scale_grad_by_freq(*scale);
  }
  if (const auto sparse = arguments.get<bool>("sparse")) options.sparse(*sparse);
  return options;
}

at::Tensor call_embedding_bag(const Arguments& arguments) {
  auto options = shared_options<functional::EmbeddingBagFuncOptions>(arguments);
  options.offsets(arguments.tensor("offsets"));
  options.per_sample_weights(arguments.tensor("per_sample_weights"));
  if (const auto last = arguments.get<bool>("include_last_offset")) {
    options.include_last_offset(*last);
  }
  const auto mode = arguments.get<std::string_view>("mode");
  if (mode == "sum") options.mode(torch::kSum);
  if (mode == "mean") options.mode(torch::kMean);
  if (mode == "max") options.mode(torch::kMax);
  return functional::embedding_bag(arguments.tensor("input"), arguments.tensor("weight"), options);
}

}  // namespace

at::Tensor call_frontend(std::string_view name, const Arguments& arguments) {
  if (name == "embedding_bag") return call_embedding_bag(arguments);
  if (name == "embedding") {
    return functional::embedding(arguments.tensor("input"), arguments.tensor("weight"),
                                 shared_options<functional::EmbeddingFuncOptions>(arguments));
  }
  throw protocol::ProtocolError("an unknown operator");
}

}  // namespace bagcheck::native
