#pragma once

#include <string>
#include <vector>

#include "generate/choice_space.hpp"
#include "ops/lookup/generator/recipe.hpp"

namespace bagcheck::lookup {

/// One further way to use a lookup: a call, a transform or a dtype of the table. Each
/// generated case has just one, so that a claim of one thing never demands another.
struct Usage {
  /// As a hole in the coverage names it.
  std::string name;
  int weight = 1;
  std::string_view call = kFunctionCall;
  Transform transform = Transform::None;
  std::optional<VmapOver> vmap_over{};
  std::optional<bool> holes{};
  std::optional<DType> dtype{};

  /// The features that all its cases have; the others are absent.
  Features features(OpName op) const;
  /// The values of the lookups' own space that its cases can be made from.
  ChoiceSet choices_in(const ChoiceSpace& space, OpName op) const;
};

std::vector<Usage> usages_of(OpName op);

/// The case that uses this valid lookup, which has the usage's choices. With a rule, the case
/// breaks it. Null if the usage cannot express that.
rc::Gen<std::optional<Case>> case_using(const Usage& usage, const Lookup& valid, Rule rule,
                                        const Signature& signature);

}  // namespace bagcheck::lookup
