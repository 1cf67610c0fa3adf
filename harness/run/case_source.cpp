#include "run/case_source.hpp"

#include "ops/registry.hpp"
#include "support/interrupt.hpp"
#include "support/split_mix.hpp"

namespace bagcheck {
namespace {

/// Keeps a batch of large cases to a few megabytes.
constexpr std::int64_t kElementsPerBatch = 400'000;
/// With --time and a filter that nothing meets, generation would never come back.
constexpr std::int64_t kFruitlessGroups = 200'000;

}  // namespace

CaseSource::CaseSource(const Selection& selection, std::vector<Case> first, std::vector<Case> last)
    : selection_(selection),
      first_(std::move_iterator(first.begin()), std::move_iterator(first.end())),
      last_(std::move_iterator(last.begin()), std::move_iterator(last.end())),
      listed_(std::ssize(first_) + std::ssize(last_)) {
  if (selection.source != Source::Named && selection.only_name.empty() && selection.cases != 0) {
    stream_.emplace(operators_to_run(selection.only), selection.seed, selection.size,
                    selection.only);
  }
}

CaseSource::CaseSource(std::vector<Case> cases)
    : CaseSource({.source = Source::Named}, std::move(cases)) {}

std::optional<Group> CaseSource::next_group() {
  if (generates_next()) {
    Group group = stream_->next();
    const std::int64_t room = selection_.cases.value_or(kUnbounded) - generated_;
    if (std::ssize(group) > room) group.resize(static_cast<std::size_t>(room));
    generated_ += std::ssize(group);
    if (generated_ == selection_.cases) {
      coverage_ = stream_->coverage();
      stop_generating();
    }
    return group;
  }
  std::deque<Case>& listed = first_.empty() ? last_ : first_;
  if (listed.empty()) return std::nullopt;
  Group group = {std::move(listed.front())};
  listed.pop_front();
  return group;
}

bool CaseSource::selects(const Case& test_case) const {
  if (!selection_.only_name.empty()) return test_case.name == selection_.only_name;
  return selection_.only.terms().empty() || selection_.only.matches(features_of(test_case));
}

Batch CaseSource::next_batch(std::size_t size) {
  Batch batch;
  batch.cases.reserve(size + 1);
  std::int64_t elements = 0;
  for (std::int64_t fruitless = 0;
       batch.cases.size() < size && elements < kElementsPerBatch && !interrupted();) {
    if (++fruitless > kFruitlessGroups && !selection_.cases) stop_generating();
    if (!batch.cases.empty() && batch.generated != generates_next()) break;
    batch.generated = generates_next();
    std::optional<Group> group = next_group();
    if (!group) break;
    // Hashed, as operators and kinds of case take turns in a rhythm that a remainder would follow.
    const std::uint64_t lot = SplitMix(static_cast<std::uint64_t>(groups_++)).next();
    if (std::cmp_not_equal(lot % selection_.shard.count + 1, selection_.shard.index)) continue;
    for (Case& test_case : *group) {
      if (!selects(test_case)) continue;
      elements += element_count(test_case);
      batch.cases.emplace_back(std::move(test_case));
      fruitless = 0;
    }
    if (fruitless == 0) batch.group_ends.push_back(batch.cases.size());
  }
  if (stream_) coverage_ = stream_->coverage();
  batch.coverage = coverage_;
  if (selection_.cases || !stream_) {
    const std::int64_t done = generated_ + listed_ - std::ssize(first_) - std::ssize(last_);
    const std::int64_t all = listed_ + (stream_ ? *selection_.cases : generated_);
    batch.progress =
        static_cast<double>(done) / static_cast<double>(std::max<std::int64_t>(all, 1));
  }
  return batch;
}

}  // namespace bagcheck
