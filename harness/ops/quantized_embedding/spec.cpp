#include "generate/draw.hpp"
#include "ops/quantized/quantized.hpp"

namespace bagcheck::quantized_embedding {
namespace {

const CaseGenerator& generator() {
  static const auto instance = make_case_generator(
      [](Size size) { return quantized::any_case(lookup::OpName::Embedding, size); });
  return *instance;
}

}  // namespace

const OperatorSpec& spec() {
  static const OperatorSpec instance = quantized::quantized_spec({
      .name = "quantized_embedding",
      .module_function = "quantized_embedding_module",
      .op = lookup::OpName::Embedding,
      .generator = generator,
      .group_wise_generator = []() -> auto& {
        return quantized::group_wise_generator(lookup::OpName::Embedding);
      },
  });
  return instance;
}

}  // namespace bagcheck::quantized_embedding
