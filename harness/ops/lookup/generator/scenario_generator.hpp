#pragma once

#include "generate/constraints.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/generator/idioms.hpp"
#include "ops/lookup/generator/lookup_generator.hpp"
#include "ops/lookup/generator/scenarios.hpp"

namespace bagcheck::lookup {

/// The sequences and the deterministic cases of a lookup.
class ScenarioGenerator final : public CaseGenerator {
 public:
  ScenarioGenerator(const GeneratorDefinition& definition, ValidityOf validity_of,
                    const Constraints& constraints = {});

  /// A bag has more tensors that can change.
  double share() const override { return definition_.op == OpName::EmbeddingBag ? 2 : 1; }
  rc::Gen<Group> random_cases(Size size) const override;
  std::vector<SweepTarget> sweep_targets(Size size) const override;
  std::unique_ptr<CaseGenerator> within(const Constraints& constraints) const override;

 private:
  /// A scenario in one class of sizes.
  struct Variety {
    Scenario scenario;
    ChoiceSet choices;
    bool as_in_a_model = false;
    std::optional<Proportions> proportions{};
  };

  rc::Gen<Group> cases_of(const Variety& variety, Size size) const;
  std::vector<SweepTarget> determinism_targets(Size size) const;
  std::vector<SweepTarget> serving_targets(Size size) const;

  GeneratorDefinition definition_;
  ValidityOf validity_of_;
  /// Has the space of the lookups that the constraints allow.
  std::unique_ptr<CaseGenerator> lookups_;
  /// Each as often as it should be drawn.
  std::vector<Variety> varieties_;
};

}  // namespace bagcheck::lookup
