#pragma once

#include <array>

#include "ops/lookup/generator/lookup_generator.hpp"
#include "ops/operator.hpp"

namespace bagcheck::lookup {

/// What sets one of the two operators apart.
struct Definition {
  OpName op;
  Signature signature;
  int share;
  /// The rules that `validity` enforces, as often as exploration should break each.
  std::span<const Rule> rules;
  Validity (*validity)(const Lookup&);
  /// Adds the operator's own rules to the shared choice space.
  void (*restrict)(ChoiceSpace&);
};

class LookupOperator final : public Operator {
 public:
  explicit LookupOperator(const Definition& definition);

  const Signature& signature() const override { return definition_.signature; }
  void check(const Case& test_case, const JsonNode& place) const override;
  Features features(const Case& test_case) const override;
  OracleResult oracle(const Case& test_case, Accumulator accumulator) const override;
  std::int64_t largest_result(const Case& test_case) const override;
  const CaseGenerator& generator() const override { return generator_; }

  rc::Seq<Case> shrinks(const Case& test_case) const override;
  std::vector<Variation> variations(const Case& test_case) const override;
  std::vector<std::optional<Case>> twins(const Case& test_case) const override;

 private:
  Lookup lookup_of(const Case& test_case) const { return from_case(test_case, definition_.op); }
  Case case_of(const Lookup& lookup) const { return to_case(lookup, definition_.signature); }
  /// Whether `lookup` tests the same thing as one with this validity.
  bool has_same_validity(const Lookup& lookup, const Validity& validity) const;

  Definition definition_;
  LookupGenerator generator_;
};

}  // namespace bagcheck::lookup
