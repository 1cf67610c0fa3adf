#include "triage/run_tally.hpp"

#include <algorithm>

namespace bagcheck {
namespace {

bool could_show(const Failure& ending, const Symptom& symptom) {
  return std::ranges::none_of(ending,
                              [&](const FailureMode& mode) { return mode.symptom.hides(symptom); });
}

bool are_alike(const FailureMode& one, const FailureMode& other) {
  return one.symptom == other.symptom && one.fingerprint.agrees_with(other.fingerprint);
}

}  // namespace

void RunTally::add(const Failure& failure, const Failure& ending, const Outcome& outcome) {
  for (FailureMode& known : modes_) {
    const FailureMode* again = find_mode(failure, known.symptom);
    if (again == nullptr && could_show(ending, known.symptom)) known.repeat = Repeat::Sometimes;
    if (again != nullptr && !are_alike(known, *again)) {
      known.repeat = std::max(known.repeat, Repeat::OtherValues);
    }
  }
  for (FailureMode mode : failure) {
    if (find_mode(modes_, mode.symptom) != nullptr) continue;
    const auto lacked_it = [&](const Failure& each) { return could_show(each, mode.symptom); };
    // A nondeterministic result is flaky by definition.
    if (std::ranges::any_of(endings_, lacked_it) || mode.symptom.kind == Kind::Nondeterministic) {
      mode.repeat = Repeat::Sometimes;
    }
    modes_.push_back(std::move(mode));
  }
  endings_.push_back(ending);
  if (!failure.empty()) vote(failure, outcome);
}

/// Boyer and Moore's majority vote.
void RunTally::vote(const Failure& failure, const Outcome& outcome) {
  const auto lacks_a_steady_mode = [&](const Failure& run) {
    return std::ranges::any_of(modes_, [&](const FailureMode& mode) {
      return !mode.is_flaky() && find_mode(run, mode.symptom) == nullptr;
    });
  };
  if (lacks_a_steady_mode(usual_failure_)) lead_ = 0;
  if (lead_ > 0 && lacks_a_steady_mode(failure)) return;
  if (lead_ == 0) std::tie(usual_failure_, usual_) = std::pair(failure, outcome);
  lead_ += lead_ == 0 || std::ranges::equal(failure, usual_failure_, are_alike) ? 1 : -1;
}

Failure RunTally::failure() const {
  Failure failure = modes_;
  for (FailureMode& mode : failure) {
    if (const FailureMode* usual = find_mode(usual_failure_, mode.symptom)) {
      mode.fingerprint = usual->fingerprint;
    }
  }
  return failure;
}

}  // namespace bagcheck
