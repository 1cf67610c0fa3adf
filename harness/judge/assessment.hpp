#pragma once

#include <functional>
#include <vector>

#include "judge/compare.hpp"
#include "results/report.hpp"

namespace bagcheck {

/// What one backend is held to.
struct JudgingRules {
  Capabilities capabilities;
  ValueAccess access = ValueAccess::Available;
  /// Those that apply to its torch and runner: its own, and the known deviations of the CPU.
  std::vector<Expectation> expectations;
  std::vector<Expectation> cpu_deviations;
  /// Expectations then excuse nothing, though they still say which cases are hazardous.
  bool strict = false;

  /// That of its profile. A native backend hands some cases to Python.
  RunnerKind runner = RunnerKind::Native;

  /// Whether the expectation is about the runner that makes the case's call.
  bool concerns(const Expectation& expectation, const PreparedCase& prepared) const;
  /// The expectation by which the case may crash the backend or its reference, if any. One that
  /// has seen this very case pass does not count.
  const Expectation* hazard_of(const PreparedCase& prepared) const;
};

/// What holds for a case's capability on one backend.
enum class Support {
  Required,
  Optional,
  Missing  ///< The case raises, and so does the capability's plainest one.
};

struct Assessment {
  Grade grade = Grade::Passed;
  /// Those that no expectation explains; if the grade is Expected, those that are explained.
  std::vector<Discrepancy> discrepancies;
  /// What explains the first of them, if the grade is Expected.
  const Expectation* expectation = nullptr;
  bool inherited = false;
  /// If the grade is Failed: an expectation that would explain the first of them, had it not seen
  /// this very case come out otherwise.
  const Expectation* contradicted = nullptr;
  /// All the ways in which the case failed, explained or not. Without discrepancies, it is an error
  /// on valid input that the backend is allowed.
  Failure failure{};
  /// What is worth telling, once in a run, although it is no fault.
  std::vector<std::string> notices{};

  const Discrepancy* find(const Symptom& symptom) const;
};

/// Gives what the CPU reference made of the case, or null. It is asked only if that matters.
using ReferenceSource = std::function<const Outcome*()>;

/// The verdict table of docs/verdicts.md. `settled` is the failure over several runs, of which
/// `outcome` is one.
Assessment assess(const PreparedCase& prepared, const Outcome& outcome, const JudgingRules& rules,
                  const ReferenceSource& reference, Support support = Support::Required,
                  const Failure* settled = nullptr);

}  // namespace bagcheck
