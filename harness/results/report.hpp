#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generate/coverage.hpp"
#include "profile/profile.hpp"
#include "results/execution_table.hpp"
#include "results/finding.hpp"

namespace bagcheck {

BOOST_DEFINE_ENUM_CLASS(Grade, Passed, Failed, Expected, Unsupported, Unspecified)
BOOST_DEFINE_ENUM_CLASS(Verdict, Pass, Fail, Error)
BOOST_DEFINE_ENUM_CLASS(Source, Generated, Named, All)

struct Counts {
  std::array<std::int64_t, 5> by_grade{};
  /// How many of the cases above had an operator that fell back.
  std::int64_t fallback = 0;

  std::int64_t& operator[](Grade grade) { return by_grade.at(static_cast<std::size_t>(grade)); }
  std::int64_t operator[](Grade grade) const {
    return by_grade.at(static_cast<std::size_t>(grade));
  }
  std::int64_t total() const;
  std::int64_t judged() const;
  Counts& operator+=(const Counts& other);
};

/// Counts for each value of each flag and choice: the feature, then the value.
using Matrix = std::vector<std::vector<Counts>>;
Matrix empty_matrix();
void count_in_matrix(Matrix& matrix, const Features& features, Grade grade, bool fell_back = false);

/// Counted from 1.
struct Shard {
  std::int64_t index = 1;
  std::int64_t count = 1;
  bool operator==(const Shard&) const = default;
};

/// Which cases a run has.
struct Selection {
  std::uint64_t seed = 0;
  /// How many to generate; null for as many as `seconds` allow.
  std::optional<std::int64_t> cases;
  std::optional<double> seconds;
  Size size = Size::All;
  Source source = Source::All;
  Condition only;
  /// Set to run one named case alone.
  std::string only_name;
  Shard shard;
  /// What none of the backends supports, and so is not generated.
  std::vector<Condition> excluded{};
  /// The optional operators that a profile claims by name.
  std::vector<std::string> claimed_operators{};
  /// How many cases in a row share their shapes and options.
  std::int64_t cases_per_shape = 1;
  bool operator==(const Selection&) const = default;
};

inline bool generates_cases(const Selection& selection) {
  return selection.source != Source::Named && selection.only_name.empty() && selection.cases != 0;
}

/// An expectation whose "witness" case now passes.
struct StaleExpectation {
  std::string place;
  std::string reason;
  bool shipped = false;
  /// As `Expectation::id` gives it. Empty in reports before 0.3.0.
  std::string id{};
  bool operator==(const StaleExpectation&) const = default;
};

/// The options under which a pass falls back, or waits for the device.
struct FallbackRule {
  std::string op;
  Phase phase = Phase::Forward;
  Condition when;
  /// False if cases with these same options also ran natively.
  bool always = true;
  bool waits = false;

  /// "embedding_bag forward falls back when mode is mean"
  std::string words() const;
  bool operator==(const FallbackRule&) const = default;
};

/// What an expectation did in a run.
struct ExpectationUse {
  std::string id;
  std::string reason;
  /// It is a known deviation of the CPU, and none of the profile's own expectations.
  bool inherited = false;
  /// Cases that match its condition: those that failed as expected, and those that passed.
  std::int64_t excused = 0;
  std::int64_t passing = 0;
};

/// The cases that did not fail. Failed cases are in the findings.
struct CaseOutcomes {
  /// Unspecified ones too: they ran, and nothing was wrong.
  CaseKeys passed;
  /// By the profile's capabilities, or because its entry lacks the operator.
  CaseKeys excluded;
};

/// What merging and the gate need to know of the profile.
struct ProfileSummary {
  std::string digest;
  /// Its defaults for a run.
  std::optional<std::int64_t> cases;
  std::optional<Size> size;
  /// The operators that its expectation does not define.
  std::vector<std::string> missing_operators;
  /// What it lists as unsupported, and what its entry lacks.
  std::vector<Condition> excluded{};
};

/// Of the cases of `--named` that the selection has.
struct OwnCases {
  std::int64_t selected = 0;
  std::int64_t judged = 0;
};

using Environment = std::map<std::string, std::string>;

struct BackendReport {
  std::string name;
  /// The arguments that select it on a command line.
  std::vector<std::string> selector;
  /// With paths that hold on this machine.
  Launch launch;
  Environment environment;
  /// Why it could not be tested to the end.
  std::string error;

  Counts counts;
  /// One for each case that ran, or for each output of its steps.
  std::int64_t calls = 0;
  /// Cases that it got right and the CPU reference, by a known bug, did not.
  std::int64_t cpu_deviations = 0;
  /// Cases that passed only because 16-bit sums are allowed, and would fail with float32 ones.
  std::int64_t accumulator_losses = 0;
  std::vector<Finding> findings;
  /// Errors on valid input that are no findings. Those that are `expected` are refusals of what
  /// PyTorch does not implement either, and the others are those of a missing capability.
  std::vector<Finding> declined;
  /// The names of the optional capabilities that have worked.
  std::set<std::string> capabilities;
  /// These two are null in reports of 0.1.0.
  std::optional<CaseOutcomes> cases;
  std::optional<ProfileSummary> profile;
  std::vector<ExpectationUse> expectations;
  std::vector<StaleExpectation> stale;
  /// What it did with each disputed named case.
  std::map<std::string, std::string> disputed;
  std::vector<std::string> notices;
  /// Those of the notices that tell of the backend, and not of this run. It is not stored.
  std::set<std::string> remarks;

  ExecutionTable execution;
  std::vector<FallbackRule> fallback_rules;
  /// The same of waiting for the device: a pass that waits counts as one that falls back.
  ExecutionTable waiting{.of_waits = true};
  std::vector<FallbackRule> wait_rules;
  /// Against the baseline, if the run had one.
  std::vector<FallbackRule> lost_kernels;
  std::vector<FallbackRule> new_waits;
  std::vector<std::string> fixed;
  /// Each says which cases the baseline or the golden file ran, and this run left out.
  std::vector<std::string> lost_coverage;
  Matrix matrix = empty_matrix();
  /// The same for the cases of the new findings alone. Empty without a baseline.
  Matrix new_matrix{};
  OwnCases own_cases;
  /// Only `bench` has any.
  std::optional<Timings> timings;
  /// These two are set if its profile asks for fewer generated cases than the run has.
  std::optional<std::int64_t> generated_cases;
  std::optional<Coverage> coverage;
  /// `launch` without absolute paths, as the report file stores it.
  Launch portable_launch;

  /// Only those whose outcomes the report stores.
  CaseKeys cases_that_ran() const;
  /// Whether it makes the run fail.
  bool fails() const;
};

/// Whether the finding makes the run fail: it is new or, without a baseline, not expected.
inline bool blocks(const Finding& finding) { return finding.is_new.value_or(!finding.expected); }

/// What `--time` left undone.
struct NotReached {
  std::int64_t named_cases = 0;
  /// Of those that `--cases` asked for.
  std::int64_t generated_cases = 0;
  /// The witnesses of expectations.
  std::int64_t witnesses = 0;
  /// Findings whose shrinking it cut short.
  std::int64_t shrinks = 0;
  bool operator==(const NotReached&) const = default;
};

struct Report {
  /// The version of bagcheck that wrote it.
  std::string version;
  Selection selection;
  bool strict = false;
  Verdict verdict = Verdict::Error;
  /// False if the run ended before its last case.
  bool complete = true;
  /// Why the verdict is "error".
  std::string error;
  std::optional<Coverage> coverage;
  std::optional<NotReached> not_reached;
  std::vector<BackendReport> backends;
  /// How long the command took. It is not stored, so that a seed gives the same file every time.
  double seconds = 0;
};

/// Whether a backend on which every case was unspecified is an error. For a case that the user
/// picked, seeing what the backend does with it is the point.
enum class Judging { Required, Optional };

/// Sets the verdict, and orders the findings: those that block, then the rest, each by id.
/// A report with an error, or with a backend that judged nothing, never passes.
void conclude(Report& report, Judging judging = Judging::Required);

/// What a backend's `lost_coverage` does to the verdict.
enum class LostCoverage { Fails, Allowed };

/// Adds it to `lost_coverage` or, if that is allowed, to the notices.
void note_lost_coverage(BackendReport& backend, const std::string& text, LostCoverage policy);

Json report_to_json(const Report& report);
Report read_report(const JsonNode& node);

}  // namespace bagcheck
