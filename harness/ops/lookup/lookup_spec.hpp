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
  Validity (*validity)(const Lookup&);
  const CaseGenerator& (*generator)();
  decltype(OperatorSpec::further_generators) further_generators;
};

OperatorSpec lookup_spec(const Definition& definition);

}  // namespace bagcheck::lookup
