#include "run/case_source.hpp"

#include <algorithm>
#include <functional>

#include "ops/registry.hpp"
#include "support/interrupt.hpp"
#include "support/split_mix.hpp"

namespace bagcheck {
namespace {

/// Keeps a batch of large cases to some tens of megabytes.
constexpr std::int64_t kElementsPerBatch = 2'000'000;
/// One turn in so many goes to a case that is mixed in.
constexpr std::int64_t kTurnsOfAMixedInCase = 4;
/// A case that needs a second runner would hold up the first findings.
constexpr std::int64_t kCasesBeforeSecondRunner = 3'000;

bool uses_python(const Case& test_case) {
  return python_use_of(test_case) != protocol::PythonUse::None;
}

std::pair<Group, Origin> take_listed(std::deque<Case>& cases) {
  Group group = {std::move(cases.front())};
  cases.pop_front();
  return {std::move(group), Origin::Listed};
}

void keep_at_most(std::int64_t cases, Group& group) {
  if (std::ssize(group) > cases) group.resize(static_cast<std::size_t>(cases));
}

}  // namespace

CaseSource::CaseSource(const Selection& selection, OtherCases others)
    : selection_(selection),
      first_(selected(std::move(others.first))),
      mixed_in_(selected(std::move(others.mixed_in))),
      last_(selected(std::move(others.last))),
      listed_(std::ssize(first_) + std::ssize(mixed_in_) + std::ssize(last_)) {
  if (!generates_cases(selection)) return;
  std::ranges::stable_partition(mixed_in_, std::not_fn(uses_python));
  stream_.emplace(selection);
  if (others.baseline) {
    baseline_stream_.emplace(*others.baseline);
    baseline_cases_ = *others.baseline->cases;
  }
}

CaseSource::CaseSource(std::vector<Case> cases)
    : CaseSource({.source = Source::Named}, {.first = std::move(cases)}) {}

bool CaseSource::selects(const Case& test_case) const {
  if (!selection_.only_name.empty()) return test_case.name == selection_.only_name;
  return selection_.only.terms().empty() || selection_.only.matches(features_of(test_case));
}

bool CaseSource::draws_own_shard() {
  // Hashed, as operators and kinds of case take turns in a rhythm that a remainder would follow.
  const std::uint64_t lot = SplitMix(lots_++).next();
  return std::cmp_equal(lot % selection_.shard.count + 1, selection_.shard.index);
}

std::deque<Case> CaseSource::selected(std::vector<Case> cases) {
  std::deque<Case> kept;
  for (Case& test_case : cases) {
    if (draws_own_shard() && selects(test_case)) kept.push_back(std::move(test_case));
  }
  return kept;
}

Group CaseSource::next_generated() {
  Group group = stream_->next();
  ran_dry_ = group.empty();
  keep_at_most(selection_.cases.value_or(kUnbounded) - generated_, group);
  generated_ += std::ssize(group);
  if (ran_dry_ || generated_ == selection_.cases) {
    coverage_ = stream_->coverage();
    stream_.reset();
  }
  for (const Case& test_case : group) {
    if (baseline_stream_) generated_keys_.insert(key_of(test_case));
  }
  return draws_own_shard() ? group : Group();
}

Group CaseSource::next_of_baseline() {
  Group group = baseline_stream_->next();
  keep_at_most(baseline_cases_ - baseline_done_, group);
  baseline_done_ += std::ssize(group);
  if (group.empty() || baseline_done_ == baseline_cases_) baseline_stream_.reset();
  // The gate accounts for those that the profile has come to exclude.
  std::erase_if(group, [&](const Case& test_case) {
    return generated_keys_.contains(key_of(test_case)) || !selects(test_case) ||
           any_matches(selection_.excluded, features_of(test_case));
  });
  return draws_own_shard() ? group : Group();
}

std::optional<std::pair<Group, Origin>> CaseSource::next_group() {
  if (!first_.empty()) return take_listed(first_);
  if (!mixed_in_.empty()) {
    const bool waits = generated_ < kCasesBeforeSecondRunner && uses_python(mixed_in_.front());
    if (!stream_ || (!waits && ++turn_ % kTurnsOfAMixedInCase == 0)) return take_listed(mixed_in_);
  }
  // A run that only time limits would never come to the baseline's cases after its own.
  if (baseline_stream_ && (!stream_ || !selection_.cases)) {
    return std::pair(next_of_baseline(), Origin::Baseline);
  }
  if (stream_) return std::pair(next_generated(), Origin::Generated);
  return last_.empty() ? std::nullopt : std::optional(take_listed(last_));
}

Batch CaseSource::next_batch(std::size_t size) {
  Batch batch;
  batch.cases.reserve(size + 1);
  std::int64_t elements = 0;
  while (batch.cases.size() < size && elements < kElementsPerBatch && !interrupted()) {
    auto next = next_group();
    if (!next) break;
    auto& [group, origin] = *next;
    std::int64_t number =
        (origin == Origin::Baseline ? baseline_done_ : generated_) - std::ssize(group);
    for (Case& test_case : group) {
      batch.numbers.push_back(origin == Origin::Listed ? 0 : ++number);
      elements += element_count(test_case);
      batch.cases.emplace_back(std::move(test_case));
      batch.origins.push_back(origin);
    }
    if (!group.empty()) batch.group_ends.push_back(batch.cases.size());
  }
  if (stream_) coverage_ = stream_->coverage();
  batch.generated = generated_;
  batch.coverage = coverage_;
  if (selection_.cases || !stream_) {
    const std::int64_t waiting = std::ssize(first_) + std::ssize(mixed_in_) + std::ssize(last_);
    const std::int64_t done = listed_ - waiting + generated_ + baseline_done_;
    const std::int64_t all = listed_ + (stream_ ? *selection_.cases : generated_) + baseline_cases_;
    batch.progress =
        static_cast<double>(done) / static_cast<double>(std::max<std::int64_t>(all, 1));
  }
  return batch;
}

}  // namespace bagcheck
