#include "triage/investigation.hpp"

#include "judge/evidence.hpp"
#include "ops/registry.hpp"
#include "support/interrupt.hpp"
#include "support/limits.hpp"
#include "triage/repeat.hpp"
#include "triage/shrink.hpp"
#include "triage/stand_in.hpp"
#include "triage/trigger.hpp"

namespace bagcheck {
namespace {

constexpr Method kWarm{WorkerPool::Worker::Warm};
constexpr Method kFresh{WorkerPool::Worker::Fresh};
/// How often a failure must repeat before it is taken to be certain. A coin passes 1 time in 256.
constexpr int kRepeats = 8;
constexpr int kFlakyTries = 40;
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
    const Method patient{.streak = is_slow_to_run(original_) ? 4 : patience_.near_flaky};
    const Method tireless{.streak = patience_.in_doubt};
    for (const Method& method :
         near_flaky_ ? std::array{patient, kFresh, tireless} : std::array{kWarm, kFresh, patient}) {
      std::optional<Finding> finding = alone(method);
      if (!finding && !checker_.shows(original_, patient)) return std::nullopt;
      if (!finding) continue;
      if (!near_flaky_ || checker_.shows(finding->example, tireless)) return finding;
      // The original is no better: its bug seldom misses.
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

  /// Fewer where each costs a worker or a timeout, or where the case takes seconds.
  int repeats(const Case& test_case) const {
    if (symptom_.kind == Kind::Hang || element_count(test_case) > limits::kLargeCase) return 1;
    if (is_slow_to_run(test_case)) return 2;
    return symptom_.is_death() || observation_.outcome.poisoned_device ? 4 : kRepeats;
  }

  Case shrunk(const Case& start, const Method& method,
              const std::function<Case(Case)>& in_context = std::identity(),
              const Condition& kept = {}) {
    if (has_tensor_files(start)) return start;
    const bool cheap = method.worker == WorkerPool::Worker::Warm && method.tries == 1;
    const std::int64_t budget = backend_.profile.shrink_attempts;
    auto [smallest, is_minimal] = shrink(
        start,
        [&](const Case& candidate) {
          return (kept.terms().empty() || kept.matches(features_of(candidate))) &&
                 checker_.shows(in_context(candidate), method);
        },
        cheap ? budget : std::min(budget, kCostlyAttempts), [&] { return checker_.exhausted(); });
    minimal_ = is_minimal && !checker_.exhausted() ? std::optional(smallest) : std::nullopt;
    return std::move(smallest);
  }

  Finding from_failing_run(const FailingRun& failing_run, const Condition& trigger) const {
    const std::optional<Outcome> reference = backend_.reference->run_one(
        failing_run.prepared, backend_.is_hazardous(failing_run.prepared));
    return finding_from(backend_, failing_run.prepared, failing_run.outcome,
                        reference ? &*reference : nullptr, failing_run.discrepancy, trigger);
  }

  /// The finding, if the minimal case fails every time, also in a fresh process as `repro` has it.
  std::optional<Finding> confirmed(const Case& minimal, const Method& method,
                                   const Condition& trigger) {
    checker_.use_short_timeout(false);
    const bool certain =
        checker_.shows(minimal, {WorkerPool::Worker::Fresh, 1, method.lookalike}) &&
        checker_.always_shows(minimal, method, repeats(minimal) - 1);
    checker_.use_short_timeout(true);
    if (!certain) return std::nullopt;
    return from_failing_run(*checker_.failing_run(), trigger);
  }

  std::optional<Finding> alone(const Method& method) {
    if (!checker_.always_shows(original_, method, repeats(original_) / 2)) return std::nullopt;
    Case minimal = shrunk(original_, method);
    // Until it is confirmed, a smaller case may only be slow.
    if (symptom_.kind != Kind::Hang) smallest_ = checker_.failing_run();
    Trigger trigger = find_trigger(minimal, checker_, method);
    // Shrinking has changed an option, and come upon a second fault there.
    const Features& features = observation_.prepared.features();
    if (const auto kept = trigger.option_of_other_fault(features)) {
      minimal = shrunk(original_, method, std::identity(), {*kept});
      trigger = find_trigger(minimal, checker_, method);
    }
    return confirmed(minimal, method, trigger.condition);
  }

  /// A cache that mistakes one call for another of the same shapes.
  std::optional<Finding> after_a_lookalike() {
    // It would be made of the case's own values.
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
    // Its shapes are tied to those of the earlier cases, so they say nothing of the cause.
    return confirmed(sequence, kFresh, {});
  }

  /// Chance is the fault itself, so the case need not fail every time.
  Finding nondeterministic() {
    const Method patient{WorkerPool::Worker::Warm, kFlakyTries};
    if (!checker_.shows(original_, patient)) return unshrunk();
    // The second round tries again what has passed by luck.
    const Case minimal = shrunk(shrunk(original_, kWarm), kWarm);
    const FailingRun failing_run = *checker_.failing_run();
    const Trigger trigger = find_trigger(minimal, checker_, {WorkerPool::Worker::Warm, kRepeats});
    return from_failing_run(failing_run, trigger.condition);
  }

  Finding flaky() {
    const Method method{WorkerPool::Worker::Warm, kFlakyTries};
    Finding finding = describe_failure(backend_, observation_, discrepancy_, {});
    if (!symptom_.is_death() && !observation_.outcome.poisoned_device &&
        checker_.shows(original_, method)) {
      shrunk(original_, method);
      finding = from_failing_run(*checker_.failing_run(), {});
    }
    finding.mark_flaky();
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

}  // namespace

Finding describe_failure(const Backend& backend, const Observation& observation,
                         const Discrepancy& discrepancy, const Condition& trigger) {
  return finding_from(backend, observation.prepared, observation.outcome, observation.reference,
                      discrepancy, trigger);
}

void add_trace(Backend& backend, Finding& finding) {
  if (backend.is_out_of_time()) return;
  const bool dies = finding.symptom.is_death() || finding.also.contains(Kind::Crash) ||
                    finding.also.contains(Kind::Hang);
  finding.evidence.operators = backend.trace(finding.example, dies);
}

std::string error_behind(const Discrepancy& discrepancy, const Outcome& outcome) {
  return discrepancy.symptom.kind == Kind::UnexpectedError ? outcome.message : "";
}

Finding investigate(Backend& backend, const Observation& observation,
                    const Discrepancy& discrepancy, const std::set<Symptom>& flaky) {
  const PreparedCase& prepared = observation.prepared;
  if (prepared.validity().requirement == Requirement::Disputed) {
    return describe_failure(
        backend, observation, discrepancy,
        {Term::equal(feature::kInvalid, prepared.features()[feature::kInvalid])});
  }
  for (const Numbering numbering : {Numbering::FromFirstRow, Numbering::FromLastRow}) {
    if (!prepared.is_private()) break;
    const Case stand_in = stand_in_for(prepared.test_case(), numbering);
    auto finding = Investigation(backend, observation, stand_in, discrepancy, flaky).run_stand_in();
    if (finding) return *std::move(finding);
  }
  return Investigation(backend, observation, prepared.test_case(), discrepancy, flaky).run();
}

}  // namespace bagcheck
