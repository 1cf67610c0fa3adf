#pragma once

#include <optional>
#include <vector>

#include "core/case.hpp"
#include "generate/case_generator.hpp"
#include "generate/size.hpp"
#include "ops/oracle_result.hpp"
#include "support/json_node.hpp"

// Declared only, to spare most of the harness RapidCheck's headers.
namespace rc {
template <typename T>
class Seq;
}  // namespace rc

namespace bagcheck {

/// A neighbour of a failing case. Whether it fails too shows what triggers the fault.
struct Variation {
  Case test_case;
  /// Set if this one feature was changed, so that a pass can be put down to it.
  std::optional<Feature> varied;
};

/// All that bagcheck knows of one operator.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual const Signature& signature() const = 0;
  /// Fails at `place` if the arguments of a case from a file do not fit each other.
  virtual void check(const Case& test_case, const JsonNode& place) const = 0;

  virtual Features features(const Case& test_case) const = 0;
  virtual OracleResult oracle(const Case& test_case, Accumulator accumulator) const = 0;
  /// The most elements that a result can have, a sparse gradient's entries included.
  virtual std::int64_t largest_result(const Case& test_case) const = 0;

  virtual const CaseGenerator& generator() const = 0;

  /// Smaller cases with the same validity, largest reduction first.
  virtual rc::Seq<Case> shrinks(const Case& test_case) const = 0;
  virtual std::vector<Variation> variations(const Case& test_case) const = 0;
  /// Cases of the same shapes that a cache could mistake for this one. Each position in the list
  /// stands for one kind of difference, and is empty where the case has no room for it.
  virtual std::vector<std::optional<Case>> twins(const Case& test_case) const = 0;
};

}  // namespace bagcheck
