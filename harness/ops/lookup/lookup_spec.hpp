#pragma once

#include "ops/lookup/lookup.hpp"
#include "ops/operator_spec.hpp"

namespace bagcheck::lookup {

/// Of a bag's parameter `mode`.
struct Modes {
  EnumValue by_default;
  std::vector<EnumValue> all;
};

/// Those of the function in torch.nn.functional.
std::vector<Parameter> lookup_parameters(OpName op, const Modes& modes);

/// What sets one of the two operators apart.
struct Definition {
  OpName op;
  Modes modes{};
  std::string_view cpp_function;
  std::string_view cpp_options;
  Validity (*validity)(const Lookup&);
  const CaseGenerator& (*generator)();
  decltype(OperatorSpec::further_generators) further_generators;
};

OperatorSpec lookup_spec(const Definition& definition);

}  // namespace bagcheck::lookup
