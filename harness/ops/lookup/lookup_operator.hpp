#pragma once

#include <array>

#include "ops/lookup/generator.hpp"
#include "ops/operator.hpp"

namespace bagcheck::lookup {

/// What sets one of the two operators apart.
struct Definition {
  OpName op;
  Signature signature;
  int share;
  /// The rules that `standing` enforces, as often as exploration should break each.
  std::span<const Rule> rules;
  Standing (*standing)(const Lookup&);
  /// Adds the operator's own rules to the shared choice space.
  void (*restrict)(ChoiceSpace&);
};

class LookupOperator final : public Operator {
 public:
  explicit LookupOperator(const Definition& definition);

  const Signature& signature() const override { return definition_.signature; }
  void check(const Case& test_case, const JsonNode& place) const override;
  Features features(const Case& test_case) const override;
  Truth oracle(const Case& test_case, Accumulator accumulator) const override;
  std::int64_t largest_result(const Case& test_case) const override;
  const ChoiceSpace& choice_space() const override { return space_; }
  std::size_t sweep_length(Size size) const override { return targets(size).size(); }
  bool is_costly_target(Size size, std::size_t target) const override {
    return targets(size).at(target).is_costly();
  }
  rc::Gen<Drawn> generator(const Aim& aim) const override;
  int share() const override { return definition_.share; }
  rc::Seq<Case> shrinks(const Case& test_case) const override;
  std::vector<Variation> variations(const Case& test_case) const override;
  std::vector<std::optional<Case>> twins(const Case& test_case) const override;

 private:
  Lookup lookup_of(const Case& test_case) const { return from_case(test_case, definition_.op); }
  Case case_of(const Lookup& lookup) const { return to_case(lookup, definition_.signature); }
  const std::vector<Target>& targets(Size size) const {
    return targets_.at(static_cast<std::size_t>(size));
  }
  Drawn draw(const Aim& aim, SplitMix& random) const;
  /// Whether `lookup` tests the same thing as one with this standing.
  bool stands_like(const Lookup& lookup, const Standing& standing) const;

  Definition definition_;
  ChoiceSpace space_;
  std::array<std::vector<Target>, EnumNames<Size>::kNames.size()> targets_;
};

}  // namespace bagcheck::lookup
