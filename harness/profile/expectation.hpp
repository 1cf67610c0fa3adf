#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/case_json.hpp"
#include "core/record.hpp"
#include "core/symptom.hpp"
#include "query/condition.hpp"

namespace bagcheck {

BOOST_DEFINE_ENUM_CLASS(RunnerKind, Native, Python)

/// Major, minor and patch; whatever follows them, as in "2.4.0+cu121", is ignored.
using Version = std::array<int, 3>;
std::optional<Version> parse_version(std::string_view text);

/// A known fault of a backend.
struct Expectation {
  Condition when;
  std::vector<Kind> kinds;
  /// Empty for any.
  std::vector<std::string> tensors;
  /// Where an error is raised; null for anywhere.
  std::optional<Phase> phase;
  /// For `slow`: the largest factor that it excuses; null for any.
  std::optional<double> up_to;
  std::string reason;
  std::string link;
  /// A case that shows the fault. Once it passes, the expectation is stale.
  std::optional<Case> witness;
  std::optional<Version> torch_from;
  std::optional<Version> torch_below;
  std::optional<RunnerKind> runner;
  /// For a CPU deviation: the fault is above the dispatcher, so every device has it. The symptom
  /// depends on how each kernel handles the wrong arguments.
  bool in_frontend = false;

  /// Its matching cases in the run that it was drafted from.
  Record seen;

  /// "FILE: at expectations[3]"
  std::string place;
  /// Ships with bagcheck, so a stale expectation gives a notice instead of a failure.
  bool shipped = false;

  bool applies_to(const std::optional<Version>& torch, RunnerKind kind) const;
  bool explains(const Features& features, const Symptom& symptom,
                std::optional<std::size_t> step = std::nullopt) const;
  bool has_kind(Kind kind) const;
  bool has_usable_witness() const { return witness && tensor_file_error(*witness).empty(); }
  /// A digest of the failures that it matches. It identifies the expectation in later runs.
  std::string id() const;
  /// Cases that it matches may corrupt memory or stall a runner.
  bool is_hazard() const { return has_kind(Kind::Crash) || has_kind(Kind::Hang); }
};

std::vector<Expectation> read_expectations(const JsonNode& file);
Json expectations_to_json(const std::vector<Expectation>& expectations);

}  // namespace bagcheck
