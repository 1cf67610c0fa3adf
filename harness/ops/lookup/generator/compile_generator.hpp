#pragma once

#include "generate/constraints.hpp"
#include "ops/lookup/calls/calls.hpp"
#include "ops/lookup/generator/lookup_generator.hpp"

namespace bagcheck::lookup {

/// Lookups under torch.compile. Each costs as much as hundreds of other cases, so they are few.
class CompileGenerator final : public CaseGenerator {
 public:
  CompileGenerator(const GeneratorDefinition& definition, ValidityOf validity_of,
                   const Constraints& constraints = {});

  double share() const override;
  bool opens_run() const override { return compiles_anyway_; }
  rc::Gen<Group> random_cases(Size size) const override;
  std::vector<SweepTarget> sweep_targets(Size size) const override;
  std::unique_ptr<CaseGenerator> within(const Constraints& constraints) const override;

 private:
  rc::Gen<Group> compiled(const rc::Gen<Group>& groups, ComputedIndices indices,
                          Consumer consumer) const;

  GeneratorDefinition definition_;
  ValidityOf validity_of_;
  bool compiles_anyway_;
  /// Any lookups, and those that most models have. Null if the constraints allow none.
  std::unique_ptr<CaseGenerator> lookups_;
  std::unique_ptr<CaseGenerator> common_;
};

}  // namespace bagcheck::lookup
