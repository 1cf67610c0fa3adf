#include "ops/embedding/generator.hpp"
#include "ops/embedding/rules.hpp"
#include "ops/lookup/lookup_spec.hpp"
#include "ops/registry.hpp"

namespace bagcheck::embedding {

const OperatorSpec& spec() {
  static const OperatorSpec instance = lookup::lookup_spec({
      .op = lookup::OpName::Embedding,
      .cpp_function = "F::embedding",
      .cpp_options = "F::EmbeddingFuncOptions",
      .validity = validity,
      .generator = generator,
      .further_generators = {idiom_generator, usage_generator, scenario_generator,
                             prepared_generator, compile_generator},
  });
  return instance;
}

}  // namespace bagcheck::embedding
