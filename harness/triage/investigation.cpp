#include "triage/investigation.hpp"

#include "judge/evidence.hpp"
#include "ops/capability.hpp"
#include "ops/registry.hpp"
#include "plan/plainest_case.hpp"
#include "query/inference.hpp"
#include "shrink/shrink.hpp"
#include "support/interrupt.hpp"
#include "support/limits.hpp"
#include "triage/repeat.hpp"
#include "triage/stand_in.hpp"
#include "triage/trigger.hpp"

namespace bagcheck {
namespace {

constexpr Method kWarm{WorkerPool::Worker::Warm};
constexpr Method kFresh{WorkerPool::Worker::Fresh};
/// How often a failure must repeat before it is taken to be certain. A coin passes 1 time in 256.
constexpr int kRepeats = 8;
constexpr int kFlakyTries = 40;
/// In runs of a small case.
constexpr int kRunsToConfirm = 128;
constexpr int kRunsToMeasureARate = 2000;
/// About how many a minimal case has.
constexpr std::int64_t kNeighbours = 56;
constexpr std::size_t kHistory = 64;
/// For the ways of shrinking in which each attempt costs a process or many runs.
constexpr std::int64_t kCostlyAttempts = 150;

Finding finding_from(const Backend& backend, const PreparedCase& prepared, const Outcome& outcome,
                     const Outcome* reference, const Discrepancy& discrepancy,
                     const Condition& trigger) {
  Finding finding;
  finding.symptom = discrepancy.symptom;
  // With earlier cases, the trigger depends on which of them was found.
  finding.id = finding_id(prepared.test_case().signature->name, finding.symptom,
                          prepared.prelude().empty() ? trigger : Condition());
  finding.trigger = finding.scope = trigger;
  finding.detail = discrepancy.detail;
  finding.example = prepared.test_case();
  finding.features = prepared.features();
  finding.evidence =
      gather_evidence(prepared, backend.rules.capabilities.accumulator, outcome, reference);
  finding.log = outcome.log;
  return finding;
}

class Investigation {
 public:
  /// `original` is the observation's case, or a stand-in for it.
  Investigation(Backend& backend, const Observation& observation, const Case& original,
                const Discrepancy& discrepancy, const std::set<Symptom>& flaky)
      : backend_(backend),
        observation_(observation),
        original_(original),
        discrepancy_(discrepancy),
        symptom_(discrepancy.symptom),
        near_flaky_(flaky.contains(symptom_)),
        patience_(patience_with(observation.outcome)),
        checker_(backend, symptom_, flaky, error_behind(discrepancy, observation.outcome)) {}

  Finding run() {
    std::optional<Finding> finding;
    if (symptom_.kind == Kind::Nondeterministic) return nondeterministic();
    if (!original_.after.empty()) {
      finding = with_fixed_predecessors(original_);
    } else if (checker_.shows(original_, {WorkerPool::Worker::Fresh, is_flaky() ? 3 : 1})) {
      if (!is_flaky()) finding = symptom_.kind == Kind::Hang ? hang() : certain();
    } else if (symptom_.kind != Kind::Hang) {
      finding = after_a_lookalike();
      if (!finding) finding = after_an_earlier_case();
    } else {
      finding = after_an_earlier_case();
    }
    if (finding) return *finding;
    if (checker_.is_out_of_time()) return as_far_as_shrunk();
    return interrupted() ? unshrunk() : flaky();
  }

  std::optional<Finding> run_if_it_fails() {
    return checker_.shows(original_, kFresh) ? std::optional(run()) : std::nullopt;
  }

  /// Null unless the stand-in fails too, and shrinks until only what the fault needs is left.
  std::optional<Finding> run_stand_in() {
    const bool by_chance = is_flaky() || symptom_.kind == Kind::Nondeterministic;
    if (!checker_.shows(original_, {.tries = by_chance ? kFlakyTries : 1})) return std::nullopt;
    Finding finding = run();
    if (finding.cut_short) {
      finding = unshrunk();
      finding.cut_short = true;
      return finding;
    }
    const Case& example = finding.example;
    const bool is_minimal = minimal_ && example.arguments == minimal_->arguments &&
                            example.steps == minimal_->steps && !has_tensor_files(example);
    return is_minimal && !is_long_as_text(example) ? std::optional(finding) : std::nullopt;
  }

 private:
  bool is_flaky() const { return find_mode(observation_.assessment.failure, symptom_)->is_flaky(); }

  std::optional<Finding> hang() {
    if (auto finding = alone(kWarm)) return finding;
    // The smaller case was only slow.
    checker_.wait_longer();
    if (auto finding = alone(kWarm)) return finding;
    return checker_.is_out_of_time() ? std::nullopt : std::optional(unshrunk());
  }

  /// Shrinking may come upon a flaky bug with the same symptom. It then starts again, with more
  /// runs of each candidate.
  std::optional<Finding> certain() {
    const Method patient{.streak =
                             observation_.prepared.cost().is_slow() ? 4 : patience_.near_flaky};
    const Method tireless{.streak = patience_.in_doubt};
    for (const Method& method :
         near_flaky_ ? std::array{patient, kFresh, tireless} : std::array{kWarm, kFresh, patient}) {
      std::optional<Finding> finding = alone(method);
      if (!finding && !checker_.shows(original_, patient)) return std::nullopt;
      if (!finding) continue;
      if (!near_flaky_ || checker_.shows(finding->example, tireless)) return finding;
      // If the original passes at times too, the bug is flaky and shrinking did not change it.
      finding->by_chance = !checker_.shows(original_, tireless);
      if (finding->by_chance) return finding;
    }
    return unshrunk();
  }

  Finding as_far_as_shrunk() const {
    Finding finding =
        smallest_ ? from_failing_run(*smallest_, unusual_features(smallest_->prepared.features()))
                  : unshrunk();
    finding.cut_short = true;
    return finding;
  }

  Finding unshrunk() const {
    return describe_failure(backend_, observation_, discrepancy_,
                            unusual_features(observation_.prepared.features()));
  }

  bool poisons_device() const {
    return observation_.outcome.poisoned_device ||
           (checker_.failing_run() && checker_.failing_run()->outcome.poisoned_device);
  }
  bool costs_worker() const {
    return symptom_.is_death() || observation_.outcome.died() || poisons_device();
  }

  /// Fewer where each costs a worker or a timeout, or where the case is slow.
  int repeats(const Case& test_case) const {
    if (symptom_.kind == Kind::Hang) return 1;
    return std::min(cost_of(test_case).runs_within(kRunsToConfirm), costs_worker() ? 4 : kRepeats);
  }

  /// Whether a run costs neither a process nor a compilation.
  bool is_quick(const Method& method) const {
    return method.worker == WorkerPool::Worker::Warm && original_.transform != Transform::Compile;
  }

  /// In runs of a small case. Less if each attempt costs a process or many runs.
  std::int64_t budget_for(const Method& method) const {
    const bool cheap = is_quick(method) && method.tries == 1;
    return std::min(backend_.profile.shrink_attempts, cheap ? kUnbounded : kCostlyAttempts);
  }

  Trigger trigger_of(const Case& minimal, const Method& method) {
    const bool warm = is_quick(method);
    TriggerBudget budget{std::max(warm ? backend_.profile.shrink_attempts / 3 : 0, kNeighbours),
                         warm && method.streak == 1 && !costs_worker() ? kUnbounded : kNeighbours};
    // A device takes far longer to start than a worker does to fork.
    if (poisons_device()) budget.failures /= 2;
    return find_trigger(minimal, checker_, method, budget);
  }

  Case shrunk(const Case& start, const Method& method,
              const std::function<Case(Case)>& in_context = std::identity(),
              const Condition& kept = {}) {
    if (has_tensor_files(start)) return start;
    auto [smallest, is_minimal] = shrink(
        start,
        [&](const Case& candidate) {
          return (kept.terms().empty() || kept.matches(features_of(candidate))) &&
                 checker_.shows(in_context(candidate), method);
        },
        budget_for(method), [&] { return checker_.exhausted(); });
    minimal_ = is_minimal && !checker_.exhausted() ? std::optional(smallest) : std::nullopt;
    return std::move(smallest);
  }

  Finding from_failing_run(const FailingRun& failing_run, const Condition& trigger) const {
    return finding_from(backend_, failing_run.prepared, failing_run.outcome,
                        backend_.reference_for(failing_run.prepared)(), failing_run.discrepancy,
                        trigger);
  }

  /// Null unless the minimal case fails every time, also in a fresh process as `repro` has it.
  std::optional<FailingRun> confirmed(const Case& minimal, const Method& method) {
    checker_.use_short_timeout(false);
    const bool certain =
        checker_.shows(minimal, {WorkerPool::Worker::Fresh, 1, method.lookalike}) &&
        checker_.always_shows(minimal, method, repeats(minimal) - 1);
    checker_.use_short_timeout(true);
    return certain ? checker_.failing_run() : std::nullopt;
  }

  std::optional<Finding> alone(const Method& method, const Condition& kept = {}) {
    if (!checker_.always_shows(original_, method, repeats(original_) / 2)) return std::nullopt;
    const Case minimal = shrunk(original_, method, std::identity(), kept);
    // Until it is confirmed, a smaller case may only be slow.
    if (symptom_.kind != Kind::Hang) smallest_ = checker_.failing_run();
    const std::optional<FailingRun> failing_run = confirmed(minimal, method);
    if (!failing_run) return std::nullopt;
    const Trigger trigger = trigger_of(minimal, method);
    // Shrinking has changed an option, and come upon a second fault there.
    const auto option = trigger.option_of_other_fault(observation_.prepared.features());
    if (option && kept.terms().empty()) return alone(method, {*option});
    Finding finding = from_failing_run(*failing_run, trigger.condition);
    finding.cut_short = checker_.is_out_of_time();
    return finding;
  }

  /// A cache that mistakes one call for another of the same shapes.
  std::optional<Finding> after_a_lookalike() {
    // A lookalike would hold the user's values.
    if (has_tensor_files(original_)) return std::nullopt;
    const std::size_t kinds = operator_of(original_).lookalikes(original_).size();
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      if (auto finding = alone({WorkerPool::Worker::Fresh, 1, kind})) return finding;
    }
    return std::nullopt;
  }

  std::optional<Finding> after_an_earlier_case() {
    const auto after = [&](std::span<const PreparedCase> earlier) {
      Case test_case = original_;
      for (const PreparedCase& prepared : earlier) {
        if (backend_.supports(prepared) && !backend_.is_hazardous(prepared)) {
          test_case.after.push_back(prepared.test_case());
        }
      }
      return test_case;
    };
    std::span suspects = observation_.history.last(std::min(observation_.history.size(), kHistory));
    if (suspects.empty() || !checker_.shows(after(suspects), kFresh)) return std::nullopt;
    // The shortest run of recent cases that still does it, and then its first case alone.
    for (std::size_t step = suspects.size() / 2; step > 0;) {
      if (step < suspects.size() && checker_.shows(after(suspects.subspan(step)), kFresh)) {
        suspects = suspects.subspan(step);
      } else {
        step /= 2;
      }
    }
    if (checker_.shows(after(suspects.first(1)), kFresh)) suspects = suspects.first(1);
    if (suspects.size() > 3) return std::nullopt;
    return with_fixed_predecessors(after(suspects));
  }

  std::optional<Finding> with_fixed_predecessors(Case sequence) {
    if (!checker_.always_shows(sequence, kFresh, repeats(sequence) / 2)) return std::nullopt;
    const auto following = [&](Case last) {
      last.after = sequence.after;
      return last;
    };
    sequence = following(shrunk(sequence, kFresh, following));
    for (std::size_t index = 0; index < sequence.after.size(); ++index) {
      sequence.after[index] = shrunk(sequence.after[index], kFresh, [&](Case earlier) {
        Case whole = sequence;
        whole.after[index] = std::move(earlier);
        return whole;
      });
    }
    // No trigger: the shapes only have to match those of the earlier cases.
    const std::optional<FailingRun> failing_run = confirmed(sequence, kFresh);
    return failing_run ? std::optional(from_failing_run(*failing_run, {})) : std::nullopt;
  }

  /// The fault is that runs differ, so the case need not fail every time.
  Finding nondeterministic() {
    const Method patient{WorkerPool::Worker::Warm, kFlakyTries};
    if (!checker_.shows(original_, patient)) return unshrunk();
    // The second round tries again what has passed by luck.
    const Case minimal = shrunk(shrunk(original_, kWarm), kWarm);
    const FailingRun failing_run = *checker_.failing_run();
    const Trigger trigger = trigger_of(minimal, {WorkerPool::Worker::Warm, kRepeats});
    return from_failing_run(failing_run, trigger.condition);
  }

  /// So many runs miss the failure once in a thousand times. Null if it does not come again.
  std::optional<Method> method_for_rate_of(const Case& test_case) {
    constexpr int kHits = 10;
    const int most = cost_of(test_case).runs_within(kRunsToMeasureARate);
    int runs = 0;
    int hits = 0;
    for (; hits < kHits && runs < most && !checker_.exhausted(); ++runs) {
      hits += checker_.shows(test_case, kWarm) ? 1 : 0;
    }
    if (hits == 0) return std::nullopt;
    return Method{WorkerPool::Worker::Warm, 7 * runs / hits};
  }

  Finding flaky() {
    Finding finding = describe_failure(backend_, observation_, discrepancy_, {});
    Condition trigger;
    // Each hang would cost a timeout, and all of this gets one.
    checker_.end_by(from_now(symptom_.kind == Kind::Hang ? 0 : backend_.workers.timeout));
    if (const auto method = method_for_rate_of(original_)) {
      const Case minimal = shrunk(original_, *method);
      finding = from_failing_run(*checker_.failing_run(), {});
      // The rate may depend on the size.
      if (const auto own = method_for_rate_of(minimal))
        trigger = trigger_of(minimal, *own).condition;
    }
    // The id names no trigger, which is only likely and so may differ between runs.
    finding.mark_flaky();
    finding.trigger = finding.scope = trigger;
    return finding;
  }

  Backend& backend_;
  const Observation& observation_;
  const Case& original_;
  const Discrepancy& discrepancy_;
  Symptom symptom_;
  bool near_flaky_;
  Patience patience_;
  SymptomChecker checker_;
  /// Where shrinking has ended, before the trigger was looked for.
  std::optional<FailingRun> smallest_;
  /// Where shrinking last ended, unless it gave up.
  std::optional<Case> minimal_;
};

std::optional<Finding> of_stand_in(Backend& backend, const Observation& observation,
                                   const Discrepancy& discrepancy, const std::set<Symptom>& flaky) {
  if (!observation.prepared.is_private()) return std::nullopt;
  for (const Numbering numbering : {Numbering::FromFirstRow, Numbering::FromLastRow}) {
    const Case stand_in = stand_in_for(observation.prepared.test_case(), numbering);
    if (!is_well_formed(stand_in)) break;
    auto finding = Investigation(backend, observation, stand_in, discrepancy, flaky).run_stand_in();
    if (finding) return finding;
  }
  return std::nullopt;
}

/// A call that dies on invalid input may die with these options on valid input too.
std::optional<Finding> of_valid_case(Backend& backend, const Observation& observation,
                                     const Discrepancy& discrepancy,
                                     const std::set<Symptom>& flaky) {
  const PreparedCase& prepared = observation.prepared;
  if (!discrepancy.symptom.is_death() || prepared.validity().requirement != Requirement::Refuse ||
      prepared.is_private()) {
    return std::nullopt;
  }
  Condition options = Capability(prepared.test_case(), prepared.features()).cases;
  std::optional<Case> valid = plainest_case(options, prepared.test_case(), backend.exclusions());
  const Condition unusual = unusual_features(prepared.features());
  for (const Term& term : unusual.terms()) {
    if (term.feature->is_count() || term.feature == feature::kInvalid) continue;
    // The broken rule may be that two options do not go together.
    const Condition more = both(options, {term});
    if (auto found = plainest_case(more, prepared.test_case(), backend.exclusions())) {
      options = more;
      valid = std::move(found);
    }
  }
  if (!valid) return std::nullopt;
  return Investigation(backend, observation, *valid, discrepancy, flaky).run_if_it_fails();
}

/// The failing call of a prepared lookup mostly needs no other, or just one.
std::optional<Finding> of_fewer_calls(Backend& backend, const Observation& observation,
                                      const Discrepancy& discrepancy,
                                      const std::set<Symptom>& flaky) {
  const Case& whole = observation.prepared.test_case();
  if (whole.call != kPreparedCall || !discrepancy.step() || observation.prepared.is_private())
    return std::nullopt;
  const std::size_t step = *discrepancy.step();
  std::vector<Case> candidates = {call_at(whole, step)};
  for (const std::size_t other : std::set<std::size_t>{0, step - 1, step + 1}) {
    if (other == step || other >= whole.steps.size()) continue;
    candidates.emplace_back(whole).steps = {whole.steps[std::min(step, other)],
                                            whole.steps[std::max(step, other)]};
  }
  candidates.emplace_back(whole).steps.resize(step + 1);
  for (const Case& candidate : candidates) {
    auto finding =
        Investigation(backend, observation, candidate, discrepancy, flaky).run_if_it_fails();
    if (finding) return finding;
  }
  return std::nullopt;
}

}  // namespace

Finding describe_failure(const Backend& backend, const Observation& observation,
                         const Discrepancy& discrepancy, const Condition& trigger) {
  // Only a failure is worth the seconds that the reference takes to load Python's transforms.
  const bool shows_cpu = observation.assessment.grade == Grade::Failed ||
                         observation.prepared.call().python == protocol::PythonUse::None;
  return finding_from(backend, observation.prepared, observation.outcome,
                      shows_cpu ? observation.reference() : nullptr, discrepancy, trigger);
}

void add_trace(Backend& backend, Finding& finding) {
  if (backend.is_out_of_time()) return;
  const bool dies = finding.symptom.is_death() || finding.also.contains(Kind::Crash) ||
                    finding.also.contains(Kind::Hang);
  finding.evidence.operators = backend.trace(finding.example, dies);
}

Finding investigate(Backend& backend, const Observation& observation,
                    const Discrepancy& discrepancy, const std::set<Symptom>& flaky) {
  const PreparedCase& prepared = observation.prepared;
  if (prepared.validity().requirement == Requirement::Disputed) {
    return describe_failure(
        backend, observation, discrepancy,
        {Term::equal(feature::kInvalid, prepared.features()[feature::kInvalid])});
  }
  try {
    for (const auto of_other_case : {of_stand_in, of_valid_case, of_fewer_calls}) {
      if (auto finding = of_other_case(backend, observation, discrepancy, flaky)) return *finding;
    }
    return Investigation(backend, observation, prepared.test_case(), discrepancy, flaky).run();
  } catch (const EditError& error) {
    Finding finding =
        describe_failure(backend, observation, discrepancy, unusual_features(prepared.features()));
    finding.detail += fmt::format("; not shrunk, because of a bug in bagcheck: {}", error.what());
    finding.cut_short = true;
    return finding;
  }
}

}  // namespace bagcheck
