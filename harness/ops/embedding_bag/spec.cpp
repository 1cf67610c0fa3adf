#include "ops/embedding_bag/generator.hpp"
#include "ops/embedding_bag/rules.hpp"
#include "ops/lookup/lookup_spec.hpp"
#include "ops/registry.hpp"

namespace bagcheck::embedding_bag {

const OperatorSpec& spec() {
  constexpr EnumValue mean{"mean", "torch::kMean"};
  static const OperatorSpec instance = lookup::lookup_spec({
      .op = lookup::OpName::EmbeddingBag,
      .modes = {mean, {{"sum", "torch::kSum"}, mean, {"max", "torch::kMax"}, {"invalid"}}},
      .cpp_function = "F::embedding_bag",
      .cpp_options = "F::EmbeddingBagFuncOptions",
      .validity = validity,
      .generator = generator,
      .further_generators = {idiom_generator, usage_generator, scenario_generator,
                             prepared_generator, compile_generator},
  });
  return instance;
}

}  // namespace bagcheck::embedding_bag
