#include "triage/trigger.hpp"

#include <algorithm>
#include <unordered_set>

#include "ops/case_features.hpp"
#include "ops/cost.hpp"
#include "ops/lookup/feature_specs.hpp"
#include "query/inference.hpp"
#include "shrink/edits.hpp"
#include "shrink/shrink.hpp"

namespace bagcheck {
namespace {

/// A round runs so many cases inside the condition, and so many for each term that miss it alone.
constexpr int kCasesInside = 24;
constexpr int kCasesForATerm = 8;
constexpr int kMostRounds = 6;
constexpr int kWalksInARound = 400;
/// Of all the random cases that are made, whether they run or not.
constexpr std::int64_t kElementsToMake = std::int64_t{1} << 24;

enum class Origin { Neighbour, Random };

/// One mistake gives one wrong result, whichever of the modes that agree on a case is asked for.
bool is_other_fault(const FailingRun& minimal, const FailingRun& neighbour) {
  if (!minimal.discrepancy.result) return false;
  const OracleTensor* own = minimal.prepared.oracle().find(*minimal.discrepancy.result);
  const OracleTensor* other = neighbour.prepared.oracle().find(*minimal.discrepancy.result);
  return own != nullptr && other != nullptr && own->values == other->values &&
         !minimal.discrepancy.fingerprint.agrees_with(neighbour.discrepancy.fingerprint);
}

/// Null unless two runs of the case give the same wrong values.
std::optional<FailingRun> repeatable_failure(const Case& minimal, SymptomChecker& checker,
                                             const Method& method) {
  if (!checker.symptom().is_about_values() || !checker.shows(minimal, method)) return std::nullopt;
  const Fingerprint first = checker.failing_run()->discrepancy.fingerprint;
  const bool steady = checker.shows(minimal, {WorkerPool::Worker::Fresh, 1, method.lookalike}) &&
                      first.agrees_with(checker.failing_run()->discrepancy.fingerprint);
  return steady ? checker.failing_run() : std::nullopt;
}

Edits all_option_edits(const Case& test_case) {
  OptionEdits edits = option_edits(test_case);
  std::ranges::move(edits.others, std::back_inserter(edits.plainer));
  return std::move(edits.plainer);
}

class TriggerSearch {
 public:
  TriggerSearch(const Case& minimal, SymptomChecker& checker, const Method& method,
                TriggerBudget budget)
      : minimal_(minimal),
        features_(features_of(minimal)),
        checker_(checker),
        method_(method),
        budget_(budget),
        most_elements_(std::max<std::int64_t>(4 * cost_of(minimal).elements, 1 << 13)),
        failing_{{minimal, features_}},
        unusual_(unusual_features(features_)),
        examples_{{features_, 2}},
        tried_{key_of(minimal)} {}

  Trigger run() && {
    // Its neighbours would take minutes, and several times its memory.
    if (cost_of(minimal_.original()).elements > kElementsToMake / 4) return {unusual_};
    // A threshold on a size could give away one of the user's indices.
    if (has_tensor_files(minimal_.original())) {
      try_each(minimal_, all_option_edits(minimal_.original()));
      return {inferred()};
    }
    try_other_modes();
    try_trades();
    try_each(minimal_, random_edits(minimal_.original(), random_));
    // A minimal case has no room for most layouts, and its one index is easily hidden by padding.
    const std::optional<Case> roomy = minimal_.edited(make_room);
    const Editor base = fails(roomy, Origin::Neighbour) ? Editor(*roomy) : minimal_;
    try_each(base, all_option_edits(base.original()));
    Condition& condition = trigger_.condition = inferred();
    for (int round = 0; round < kMostRounds; ++round) {
      try_both_sides_of(condition);
      if (std::exchange(condition, inferred()) == condition && round > 0) break;
    }
    return std::move(trigger_);
  }

 private:
  bool must_stop() const {
    return budget_.runs <= 0 || budget_.failures <= 0 || checker_.exhausted();
  }

  Condition inferred() const { return infer_condition(features_, examples_, unusual_); }

  double weight_of(const Features& features, bool shows, Origin origin) const {
    // One neighbour can justify a term.
    if (origin == Origin::Neighbour) return shows ? 2 : -3;
    // A random case that has all that the minimal one needs often passes by the luck of its values.
    return shows ? 1 : unusual_.matches(features) ? -0.4 : -1.5;
  }

  void try_each(const Editor& editor, const Edits& edits) {
    for (const Edit& edit : edits) fails(editor.edited(edit), Origin::Neighbour);
  }

  /// Runs the case if it is new and within the budget, and keeps it as an example.
  bool fails(const std::optional<Case>& test_case, Origin origin) {
    if (!test_case || must_stop()) return false;
    // It would hold the user's values, and not be handled as private.
    if (has_tensor_files(minimal_.original()) && !has_tensor_files(*test_case)) return false;
    const Cost cost = cost_of(*test_case);
    if (cost.elements > most_elements_ || !tried_.insert(key_of(*test_case)).second) return false;
    budget_.runs -= cost.runs();
    const SymptomChecker::Answer answer = checker_.ask(*test_case, method_);
    if (answer == SymptomChecker::Answer::Unknown) return false;
    const Features features = features_of(*test_case);
    bool shows = answer == SymptomChecker::Answer::Shows;
    budget_.failures -= shows ? 1 : 0;
    shows = shows && !trigger_.option_of_other_fault(features);
    examples_.push_back({features, weight_of(features, shows, origin)});
    if (shows) failing_.emplace_back(*test_case, features);
    return shows;
  }

  /// If one size can stand in for another, the threshold is on their product.
  void try_trades() {
    for (const Edit& trade : size_trades(minimal_.original())) {
      const std::optional<Case> traded = minimal_.edited(trade);
      if (!fails(traded, Origin::Neighbour)) continue;
      shrink(
          *traded, [&](const Case& smaller) { return fails(smaller, Origin::Random); },
          budget_.runs / 8);
    }
  }

  /// Of one index, all modes have the same right result.
  void try_other_modes() {
    if (features_[feature::kIndices] != 1 || features_[feature::kMode] == kAbsent) return;
    const std::optional<FailingRun> own =
        repeatable_failure(minimal_.original(), checker_, method_);
    for (const Edit& edit : own ? all_option_edits(minimal_.original()) : Edits()) {
      const std::optional<Case> other = minimal_.edited(edit);
      const std::int64_t mode = (other ? features_of(*other) : features_)[feature::kMode];
      if (mode != features_[feature::kMode] && checker_.shows(*other, method_) &&
          is_other_fault(*own, *checker_.failing_run())) {
        trigger_.other_faults.push_back(Term::equal(feature::kMode, mode));
      }
    }
  }

  /// A few edits away from a case that fails. Later cases are further from the minimal one.
  Case random_case() {
    const std::int64_t last = std::ssize(failing_) - 1;
    Case test_case = failing_[random_.between(last / 2, last)].first;
    const auto apply = [&](const Edit& edit) {
      std::optional<Case> next = Editor(test_case).edited(edit);
      if (next && cost_of(*next).elements <= most_elements_) test_case = *std::move(next);
    };
    if (random_.chance(0.3)) apply([&](Case& each) { scramble(each, random_); });
    for (std::int64_t left = random_.between(1, 4); left > 0; --left) {
      apply(random_.pick(random_.chance(0.5) ? random_edits(test_case, random_)
                                             : all_option_edits(test_case)));
    }
    elements_left_ -= cost_of(test_case).elements;
    return test_case;
  }

  void try_both_sides_of(const Condition& condition) {
    std::erase_if(failing_, [&](const auto& each) { return !condition.matches(each.second); });
    const std::vector<Term>& terms = condition.terms();
    // For each term, and then for the inside.
    std::vector<int> wanted(terms.size(), kCasesForATerm);
    wanted.push_back(kCasesInside);
    for (int left = kWalksInARound; left > 0 && elements_left_ > 0 && !must_stop(); --left) {
      const Case test_case = random_case();
      const Features features = features_of(test_case);
      const auto is_missed = [&](const Term& term) { return !term.allows(features[term.feature]); };
      int& quota = wanted[std::ranges::find_if(terms, is_missed) - terms.begin()];
      if (quota == 0 || tried_.contains(key_of(test_case))) continue;
      --quota;
      fails(test_case, Origin::Random);
      if (std::ranges::max(wanted) == 0) return;
    }
  }

  Editor minimal_;
  Features features_;
  SymptomChecker& checker_;
  Method method_;
  TriggerBudget budget_;
  std::int64_t most_elements_;
  std::vector<std::pair<Case, Features>> failing_;
  Condition unusual_;
  std::vector<Example> examples_;
  std::int64_t elements_left_ = kElementsToMake;
  std::unordered_set<CaseKey> tried_;
  SplitMix random_{0};
  Trigger trigger_;
};

}  // namespace

std::optional<Term> Trigger::option_of_other_fault(const Features& features) const {
  for (const Term& term : other_faults) {
    if (term.allows(features[term.feature])) return term;
  }
  return std::nullopt;
}

Trigger find_trigger(const Case& minimal, SymptomChecker& checker, const Method& method,
                     TriggerBudget budget) {
  return TriggerSearch(minimal, checker, method, budget).run();
}

}  // namespace bagcheck
