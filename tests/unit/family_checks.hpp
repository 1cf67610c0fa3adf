#pragma once

#include <nlohmann/json.hpp>

#include "generate/draw.hpp"
#include "judge/compare.hpp"
#include "ops/registry.hpp"
#include "shrink/shrink.hpp"
#include "tests/helpers/naive_lookup.hpp"
#include "tests/unit/checks.hpp"

// What must hold for any operator, whatever its arguments are.
namespace bagcheck::test {

/// `base` with the JSON members in `changes`.
inline Case changed(std::string_view base, std::string_view changes) {
  Json json = Json::parse(base);
  json.update(Json::parse("{" + std::string(changes) + "}"));
  return case_from(json.dump());
}

inline Case generated_case(const OperatorSpec& op, std::uint64_t seed) {
  return Draw(seed)(op.generator().random_cases(Size::Small)).back();
}

/// What is wrong with a small case or with those that the harness derives from it, or "".
inline std::string flaw_in_family_of(const Case& original) {
  std::vector<Case> family = relatives_of(original);
  family.push_back(original);
  const OperatorSpec& op = operator_of(original);
  for (const Case& member : family) {
    const std::string text = text_of(member);
    if (case_from(text) != member) return "does not read back: " + text;
    if (!op.validity(member).is_same_kind_as(op.validity(original)))
      return "other validity: " + text;
    if (const auto difference = difference_from_naive_lookup(member); difference > "")
      return *difference + ": " + text;
    if (!compare(PreparedCase(member), right_outcome(member), {}).discrepancies.empty())
      return "the rounded result is outside its own bounds: " + text;
  }
  return "";
}

/// The first generated case that meets the filter, shrunk for as long as it does.
inline Case smallest_case_with(const OperatorSpec& op, std::string_view filter) {
  const auto meets = [condition = when(filter)](const Case& each) {
    return condition.matches(features_for(each));
  };
  std::uint64_t seed = 0;
  while (!meets(generated_case(op, seed))) ++seed;
  return shrink(generated_case(op, seed), meets, 3000).smallest;
}

}  // namespace bagcheck::test
