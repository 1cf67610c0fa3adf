#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/case.hpp"
#include "generate/case_generator.hpp"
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
  /// The change moves other values too. If one such change of the feature fails, the others may
  /// pass only for that reason.
  bool moves_values = false;
  /// One mistake would give the same wrong result here, so another wrong result is another fault.
  bool keeps_wrong_result = false;
};

/// All that bagcheck knows of one operator. docs/adding-an-operator.md has an example.
struct OperatorSpec {
  Signature signature;
  /// If not, it runs only where `--only` names it.
  bool in_default_run = true;
  /// Every backend must have it. Any other operator is an optional capability.
  bool required = false;

  /// Its own features. It may list common ones too, to give them their place in the order.
  std::vector<Feature> features{};
  /// Sets its own features.
  std::function<void(const Case&, Features&)> describe;

  /// The names of its enum of rules, which starts with None.
  Names rules;
  std::function<Validity(const Case&)> validity;
  /// Optional. Fails at `place` if the arguments of a case from a file do not fit each other.
  std::function<void(const Case&, const JsonNode& place)> check{};

  /// The right results of a case whose validity has any: the outputs first.
  std::function<std::vector<OracleTensor>(const Case&, Accumulator)> oracle;
  /// For an operator that PyTorch lacks: the call of PyTorch's own with the same results. The CPU
  /// reference makes that one, and its known bugs are inherited.
  std::function<Case(const Case&)> on_cpu{};
  /// The most elements that a result can have, a sparse gradient's entries included.
  std::function<std::int64_t(const Case&)> largest_result;

  const CaseGenerator& (*generator)();
  /// Optional. Of its other calls, transforms and tables.
  std::vector<const CaseGenerator& (*)()> further_generators{};
  /// Optional. Whether a named case is within the limits of `--size small`.
  std::function<bool(const Features&)> is_small{};

  /// Smaller cases with the same validity, largest reduction first.
  std::function<rc::Seq<Case>(const Case&)> shrinks;
  /// Optional. Without them, a trigger lists all that is unusual about the shrunk case.
  std::function<std::vector<Variation>(const Case&)> variations = [](const Case&) {
    return std::vector<Variation>();
  };
  /// Optional. Cases of the same shapes that a cache could mistake for this one. Each position in
  /// the list stands for one kind of difference, and is empty where the case has no room for it.
  std::function<std::vector<std::optional<Case>>(const Case&)> lookalikes = [](const Case&) {
    return std::vector<std::optional<Case>>();
  };
};

}  // namespace bagcheck
