#pragma once

#include "generate/constraints.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/generator/lookup_generator.hpp"
#include "ops/lookup/generator/usage.hpp"

namespace bagcheck::lookup {

/// Each usage of a lookup, with each of the operator's options.
class UsageGenerator final : public CaseGenerator {
 public:
  UsageGenerator(const GeneratorDefinition& definition, ValidityOf validity_of,
                 const Constraints& constraints = {});
  /// The names of its space point into its usages.
  UsageGenerator(const UsageGenerator&) = delete;
  UsageGenerator& operator=(const UsageGenerator&) = delete;

  double share() const override { return definition_.usage_share; }
  rc::Gen<Group> random_cases(Size size) const override;
  std::vector<SweepTarget> sweep_targets(Size size) const override;
  const ChoiceSpace& choice_space() const override;
  rc::Gen<std::optional<Case>> covering_case(Size size, const ChoiceSet& choices) const override;
  std::unique_ptr<CaseGenerator> within(const Constraints& constraints) const override;

 private:
  /// Empty if the usage cannot break the rule.
  rc::Gen<Group> cases_of(const Usage& usage, const ChoiceSet& allowed, Rule rule, Size size,
                          bool beyond_thresholds = false) const;
  /// Null if no lookup with these choices has room to break a rule.
  std::optional<ChoiceSet> breakable(const ChoiceSet& allowed) const;

  GeneratorDefinition definition_;
  ValidityOf validity_of_;
  /// That of the plain lookups from which the cases are made.
  ChoiceSpace lookups_;
  /// Those that the constraints allow, and for each its choices in `lookups_`.
  std::vector<Usage> usages_;
  std::vector<ChoiceSet> allowed_;
  std::vector<std::string_view> names_;
  std::vector<Rule> rules_;
  bool only_invalid_ = false;
  /// The usage, and then some dimensions of `lookups_`. Null without any usage.
  std::optional<ChoiceSpace> space_;
};

}  // namespace bagcheck::lookup
