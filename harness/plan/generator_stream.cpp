#include "plan/generator_stream.hpp"

#include <algorithm>

#include "ops/registry.hpp"
#include "support/split_mix.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// Of the opening, for each share of the run.
constexpr double kOpeningSteps = 5;
/// At a combination or a target whose cases the selection does not allow.
constexpr int kAttemptsToBeAllowed = 6;
constexpr int kAttemptsAtDenseChoices = 4;

/// With 3, the work seldom divides evenly. More threads than 4 only cost time.
const rc::Gen<std::int64_t>& thread_count() {
  static const auto count =
      rc::gen::weightedElement<std::int64_t>({{16, 1}, {2, 2}, {1, 3}, {1, 4}});
  return count;
}

}  // namespace

GeneratorStream::GeneratorStream(std::string name, const CaseGenerator& generator,
                                 const Selection& selection)
    : name_(std::move(name)),
      constraints_{selection.only, selection.excluded, selection.cases_per_shape},
      size_(selection.size),
      aimed_(constraints_.empty() ? nullptr : generator.within(constraints_)),
      generator_(aimed_ ? *aimed_ : generator),
      draw_(SplitMix(selection.seed).next() ^ digest_of(name_)),
      covering_(generator_.choice_space(), draw_),
      targets_(generator_.sweep_targets(size_)),
      random_cases_(generator_.random_cases(size_)),
      has_opening_(std::ranges::count(targets_, Turn::Early, &SweepTarget::turn) > 0) {
  SplitMix(draw_(short_seed())).shuffle(targets_);
  std::ranges::stable_sort(targets_, std::greater(), &SweepTarget::turn);
}

Group GeneratorStream::admitted(Group group) {
  const std::int64_t threads = draw_(thread_count());
  // Kernels stray past an end more often than before a start.
  const GuardSide guard = draw_(chance(0.35)) ? GuardSide::Before : GuardSide::After;
  for (Case& test_case : group) {
    test_case.threads = std::max(test_case.threads, threads);
    test_case.guard = guard;
  }
  if (constraints_.empty()) return group;
  std::erase_if(group, [&](const Case& each) { return !constraints_.allow(features_of(each)); });
  return group;
}

std::optional<Group> GeneratorStream::next_covering_case(bool dense) {
  for (int attempt = 0, refused = 0;; ++attempt) {
    std::optional<ChoiceSet> choices;
    if (dense && attempt < kAttemptsAtDenseChoices) choices = covering_.densest_choices(draw_);
    if (!choices) choices = covering_.next_choices(draw_);
    if (!choices) return std::nullopt;
    std::optional<Case> test_case = draw_(generator_.covering_case(size_, *choices));
    if (!test_case) continue;
    Group group = admitted({*std::move(test_case)});
    if (group.empty() && ++refused < kAttemptsToBeAllowed) continue;
    covering_.credit(*choices, !group.empty());
    return group;
  }
}

Group GeneratorStream::next_sweep_group() {
  const rc::Gen<Group> target = targets_.back().generator();
  targets_.pop_back();
  Group group;
  for (int attempt = 0; attempt < kAttemptsToBeAllowed && group.empty(); ++attempt) {
    group = admitted(draw_(target));
  }
  return group;
}

Group GeneratorStream::next_of_any_source() {
  const bool opening = has_opening_ && static_cast<double>(step_) < kOpeningSteps * share();
  const std::int64_t step = step_++ % 4;
  const bool early_target = !targets_.empty() && targets_.back().turn <= Turn::Early;
  if (step % 2 == 1 || (opening && !early_target)) {
    if (auto group = next_covering_case(opening)) return *std::move(group);
  }
  if ((opening || step != 2) && !targets_.empty()) return next_sweep_group();
  return admitted(draw_(random_cases_));
}

void GeneratorStream::add_refills(Group& group) {
  const Case original = group.back();
  if (!operator_of(original).validity(original).has_results() ||
      table_with_skipped_rows(original) != nullptr) {
    return;
  }
  const auto refilled = generator_.refilled(original);
  for (std::int64_t left = constraints_.cases_per_shape - 1; left > 0; --left) {
    std::optional<Case> other = draw_(refilled);
    if (!other || std::ranges::count(group, *other) > 0) continue;
    if (constraints_.allow(features_of(*other))) group.push_back(*std::move(other));
  }
}

Group GeneratorStream::next() {
  Group group = next_of_any_source();
  misses_ = group.empty() ? misses_ + 1 : 0;
  if (!group.empty() && constraints_.cases_per_shape > 1) add_refills(group);
  return group;
}

}  // namespace bagcheck
