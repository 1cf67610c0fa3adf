#pragma once

#include "generate/case_generator.hpp"
#include "ops/lookup/generator/lookalike.hpp"
#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

struct Target;

/// What sets the generator of one of the two operators apart.
struct GeneratorDefinition {
  OpName op;
  const Signature* signature;
  int share;
  int usage_share;
  /// The rules that the operator enforces, as often as random cases should break each.
  std::span<const Rule> rules;
  /// Adds the operator's own rules to the shared choice space.
  void (*restrict)(ChoiceSpace&);
  /// Only random valid cases, in the idioms and at the widths that are common in models.
  bool common_idioms = false;
};

class LookupGenerator final : public CaseGenerator {
 public:
  explicit LookupGenerator(const GeneratorDefinition& definition);

  double share() const override { return definition_.share; }
  rc::Gen<Group> random_cases(Size size) const override;
  std::vector<SweepTarget> sweep_targets(Size size) const override;
  const ChoiceSpace& choice_space() const override {
    return only_invalid_ || definition_.common_idioms ? CaseGenerator::choice_space() : space_;
  }
  rc::Gen<std::optional<Case>> covering_case(Size size, const ChoiceSet& choices) const override;
  std::unique_ptr<CaseGenerator> within(const Constraints& constraints) const override;
  rc::Gen<std::optional<Case>> refilled(const Case& test_case) const override;

 private:
  Case case_of(const Lookup& lookup) const { return to_case(lookup, *definition_.signature); }
  Group alone(const Lookup& lookup) const;
  Group after_lookalike(const Lookup& lookup, Difference difference) const;
  rc::Gen<Lookup> lookup_for(const Target& target, Size size) const;
  rc::Gen<Group> cases_for(const Target& target, Size size) const;

  GeneratorDefinition definition_;
  ChoiceSpace space_;
  std::vector<Rule> rules_;
  /// The constraints allow no valid case.
  bool only_invalid_ = false;
};

}  // namespace bagcheck::lookup
