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
      .bag_parameters = {{.name = "offsets", .type = ParameterType::Indices},
                         {.name = "mode",
                          .type = ParameterType::Choice,
                          .default_value = EnumValue{"sum"},
                          .choices = {{"sum"}, {"mean"}, {"max"}}},
                         {.name = "per_sample_weights", .type = ParameterType::Values},
                         {.name = "include_last_offset",
                          .type = ParameterType::Flag,
                          .default_value = false}},
      .generator = generator,
  });
  return instance;
}

}  // namespace bagcheck::quantized_embedding_bag
