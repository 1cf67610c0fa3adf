#pragma once

#include "generate/constraints.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/generator/lookup_generator.hpp"

namespace bagcheck::lookup {

/// The cases of the function that need no gradient, each as the first call of a prepared lookup.
class PreparedGenerator final : public CaseGenerator {
 public:
  PreparedGenerator(const GeneratorDefinition& definition, ValidityOf validity_of,
                    const Constraints& constraints = {});

  double share() const override;
  bool opens_run() const override { return true; }
  rc::Gen<Group> random_cases(Size size) const override;
  std::vector<SweepTarget> sweep_targets(Size size) const override;
  const ChoiceSpace& choice_space() const override;
  rc::Gen<std::optional<Case>> covering_case(Size size, const ChoiceSet& choices) const override;
  std::unique_ptr<CaseGenerator> within(const Constraints& constraints) const override;

 private:
  rc::Gen<Group> prepared(const rc::Gen<Group>& groups) const;
  /// Null if no prepared lookup can start with this call.
  std::optional<Case> starting_with(Case first, Draw& draw) const;
  void add_calls(Case& test_case, Draw& draw) const;

  GeneratorDefinition definition_;
  ValidityOf validity_of_;
  Constraints constraints_;
  /// Null if the constraints allow no prepared lookup.
  std::unique_ptr<CaseGenerator> lookups_;
};

}  // namespace bagcheck::lookup
