#pragma once

#include "generate/case_generator.hpp"
#include "ops/lookup/generator/generator.hpp"

namespace bagcheck::lookup {

/// What sets the generator of one of the two operators apart.
struct GeneratorDefinition {
  OpName op;
  const Signature* signature;
  int share;
  /// The rules that the operator enforces, as often as exploration should break each.
  std::span<const Rule> rules;
  /// Adds the operator's own rules to the shared choice space.
  void (*restrict)(ChoiceSpace&);
};

class LookupGenerator final : public CaseGenerator {
 public:
  explicit LookupGenerator(const GeneratorDefinition& definition);

  const ChoiceSpace& choice_space() const override { return space_; }
  std::size_t sweep_length(Size size) const override { return targets(size).size(); }
  bool is_costly_target(Size size, std::size_t target) const override {
    return targets(size).at(target).is_costly();
  }
  rc::Gen<Drawn> generator(const Aim& aim) const override;
  int share() const override { return definition_.share; }

 private:
  Case case_of(const Lookup& lookup) const { return to_case(lookup, *definition_.signature); }
  const std::vector<Target>& targets(Size size) const {
    return targets_.at(static_cast<std::size_t>(size));
  }
  Drawn draw(const Aim& aim, SplitMix& random) const;

  GeneratorDefinition definition_;
  ChoiceSpace space_;
  std::array<std::vector<Target>, names_of<Size>().size()> targets_;
};

}  // namespace bagcheck::lookup
