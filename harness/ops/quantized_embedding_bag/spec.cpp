#include "generate/draw.hpp"
#include "ops/quantized/quantized.hpp"

namespace bagcheck::quantized_embedding_bag {
namespace {

const CaseGenerator& generator() {
  static const auto instance = make_case_generator(
      [](Size size) { return quantized::any_case(lookup::OpName::EmbeddingBag, size); },
      /*share=*/2);
  return *instance;
}

}  // namespace

const OperatorSpec& spec() {
  static const OperatorSpec instance = quantized::quantized_spec({
      .name = "quantized_embedding_bag",
      .module_function = "quantized_embedding_bag_module",
      .op = lookup::OpName::EmbeddingBag,
      .generator = generator,
      .group_wise_generator = []() -> auto& {
        return quantized::group_wise_generator(lookup::OpName::EmbeddingBag);
      },
  });
  return instance;
}

}  // namespace bagcheck::quantized_embedding_bag
