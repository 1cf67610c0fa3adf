#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "core/case.hpp"
#include "generate/case_generator.hpp"
#include "ops/edit.hpp"
#include "ops/oracle_result.hpp"

namespace bagcheck {

/// The arguments of a case do not fit each other, so that it stands for no call.
struct Misfit : std::runtime_error {
  explicit Misfit(std::string_view cause) : Misfit("", cause) {}
  Misfit(std::string_view parameter, std::string_view cause)
      : std::runtime_error(std::string(cause)), parameter(parameter) {}

  /// The one to blame, if any.
  std::string_view parameter;
};

/// All that bagcheck knows of one operator. docs/development.md has an example.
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
  /// Throws Misfit. The other functions take only cases that pass.
  std::function<void(const Case&)> check;
  /// The right results of a case whose validity has any: the outputs first.
  std::function<std::vector<OracleTensor>(const Case&, Accumulator)> oracle;
  /// For a case that PyTorch's CPU cannot run: its own call with the same results. The CPU
  /// reference makes that one, and its known bugs are inherited.
  std::function<std::optional<Case>(const Case&)> on_cpu = [](const Case&) { return std::nullopt; };
  /// The most elements that a result can have, a sparse gradient's entries included.
  std::function<std::int64_t(const Case&)> largest_result;

  const CaseGenerator& (*generator)();
  /// Optional. Of its other calls, transforms and tables.
  std::vector<const CaseGenerator& (*)()> further_generators{};
  /// Optional. Whether a named case is within the limits of `--size small`.
  std::function<bool(const Features&)> is_small{};

  /// Optional. Changes of options, in either direction, that its parameters do not declare.
  std::function<Edits(const Case&)> own_edits{};
  /// Optional. Cuts that its parameters' axes do not describe.
  std::function<Edits(const Case&)> own_cuts{};
  /// Optional. The plain values of a tensor whose elements are codes, and not numbers.
  std::function<std::optional<Tensor>(const Case&, std::string_view parameter)> plain_values{};
  /// Optional. Cases of the same shapes that a cache could mistake for this one. Each position in
  /// the list stands for one kind of difference, and is empty where the case has no room for it.
  std::function<std::vector<std::optional<Case>>(const Case&)> lookalikes = [](const Case&) {
    return std::vector<std::optional<Case>>();
  };
};

}  // namespace bagcheck
