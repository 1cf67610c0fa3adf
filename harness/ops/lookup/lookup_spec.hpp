#pragma once

#include "ops/lookup/lookup.hpp"
#include "ops/operator_spec.hpp"

namespace bagcheck::lookup {

/// What sets one of the two operators apart.
struct Definition {
  OpName op;
  /// Those between `weight` and `padding_idx`.
  std::vector<Parameter> own_parameters;
  std::string_view cpp_function;
  std::string_view cpp_options;
  std::vector<DType> version_1_dtypes;
  Validity (*validity)(const Lookup&);
  const CaseGenerator& (*generator)();
  const CaseGenerator& (*idiom_generator)();
  const CaseGenerator& (*generator_beyond_version_1)();
  const CaseGenerator& (*scenario_generator)();
};

OperatorSpec lookup_spec(const Definition& definition);

}  // namespace bagcheck::lookup
