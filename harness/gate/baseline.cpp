#include "gate/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/fallback_rules.hpp"
#include "gate/lost_coverage.hpp"
#include "ops/registry.hpp"
#include "support/text.hpp"
#include "triage/grouping.hpp"

namespace bagcheck {
namespace {

using Change = Baseline::Change;

/// Fewer cases than this may differ between two runs of a fault that seldom varies, or between two
/// seeds.
constexpr std::int64_t kBeyondChance = 8;

bool shows(const Finding& finding, const Symptom& symptom) {
  const auto has = [&](const auto& each) { return has_symptom(each.second, symptom); };
  // Of a report without its cases' failures, only the kinds are known.
  return finding.symptom == symptom ||
         (finding.failures.empty() ? finding.also.contains(symptom.kind)
                                   : std::ranges::any_of(finding.failures, has));
}

/// The trigger of a fault that strikes by chance differs from run to run, and so says nothing.
bool is_matched_by_site(const Finding& now, const Finding& old) {
  return now.is_intermittent() || old.is_intermittent() || (now.by_chance && old.by_chance);
}

bool is_related(const Finding& now, const Finding& old) {
  if (now.op() != old.op() || (old.expected && !now.expected)) return false;
  // One run may take a fault for certain, and the next see that it is not.
  if (is_matched_by_site(now, old)) {
    // A fault that never misses, in many more cases, is another. The flaky one only disturbs its
    // values.
    if (!now.by_chance && now.count >= old.count + kBeyondChance) return false;
    return !now.stable && !old.stable && now.symptom.site() == old.symptom.site();
  }
  return (shows(old, now.symptom) || shows(now, old.symptom)) &&
         errors_alike(now.evidence.error, old.evidence.error) &&
         (now.id == old.id || now.scope.matches(old.features) ||
          terms_of_cause(old.scope, old.symptom).matches(now.features));
}

/// A second fault under the same conditions joins the finding of the first.
bool has_new_symptom(const Finding& now, const std::vector<const Finding*>& olds) {
  std::map<Symptom, std::int64_t> cases = {
      {now.symptom, now.is_intermittent() ? 0 : kBeyondChance}};
  for (const auto& [key, failure] : now.failures) {
    for (const FailureMode& mode : failure) ++cases[mode.symptom];
  }
  return std::ranges::any_of(cases, [&](const auto& each) {
    return each.second >= kBeyondChance &&
           std::ranges::none_of(olds, [&](const Finding* old) { return shows(*old, each.first); });
  });
}

/// The cases of one finding, by how they compare.
struct ComparedCases {
  CaseKeys changed;
  std::int64_t passed_before = 0;
  std::int64_t unchanged = 0;
  bool any_unknown = false;
};

ComparedCases compare_cases(const Baseline& baseline, const Finding& finding) {
  ComparedCases cases{.any_unknown = finding.failures.empty()};
  for (const auto& [key, failure] : finding.failures) {
    const Change change = baseline.change_of(key, failure, finding);
    if (change >= Change::PassedBefore) cases.changed.insert(key);
    cases.passed_before += change == Change::PassedBefore ? 1 : 0;
    cases.unchanged += change == Change::None ? 1 : 0;
    cases.any_unknown |= change == Change::NeverRan;
  }
  return cases;
}

/// Whether so many changes are to be expected of the old fault alone.
bool may_be_chance(const Finding& finding, const ComparedCases& cases,
                   const std::vector<const Finding*>& olds) {
  const bool by_chance = std::ranges::any_of(olds, &Finding::by_chance);
  const bool few = std::ssize(cases.changed) < kBeyondChance;
  // The old fault would have had to miss these cases then, and to strike in every repeat now.
  const bool mostly_new = cases.passed_before >= 4 && 4 * cases.passed_before >= 3 * finding.count;
  if (by_chance && !finding.by_chance && mostly_new) return false;
  // A fault that seldom misses may not miss at all in one run.
  if (finding.stable) return by_chance && few;
  if (std::ranges::all_of(olds, &Finding::stable)) return few;
  std::int64_t old_cases = 0;
  for (const Finding* old : olds) old_cases += old->count;
  // A fault of chance strikes about as often in each run, but in other cases. Values that vary are
  // right by luck in only a few.
  return cases.passed_before < kBeyondChance + (by_chance ? 3 * old_cases : old_cases / 4);
}

/// Moves the changed cases out of `known`, into a finding that shows the smallest of them.
Finding split_off(const ComparedCases& cases, const Baseline& baseline, Finding& known,
                  const BaselineOptions& options) {
  Finding finding = known;
  finding.failures.clear();
  for (const CaseKey key : cases.changed) finding.failures.insert(known.failures.extract(key));
  // A case may have run more than once.
  finding.count =
      known.failures.empty() && known.not_run == 0 ? known.count : std::ssize(cases.changed);
  known.count -= finding.count;
  finding.not_run = 0;
  finding.named_cases.clear();
  finding.also.clear();
  finding.is_new = true;

  CaseKey shown = *cases.changed.begin();
  const std::optional<Case> smallest =
      options.regenerate ? options.regenerate(cases.changed) : std::nullopt;
  if (smallest) {
    shown = key_of(*smallest);
    finding.example = *smallest;
    finding.features = features_of(finding.example);
    finding.evidence = {"not stored", "not stored", "not stored; the command shows it"};
    finding.log.clear();
  }
  const Failure* before = baseline.failure_of(shown);
  const Failure& now = finding.failures.at(shown);
  finding.symptom = (before != nullptr ? *first_change(*before, now) : now.front()).symptom;
  finding.mark_changed();
  finding.detail = fmt::format(
      "in the baseline, {} of these cases passed and {} failed in another way, such as the case {}",
      cases.passed_before, std::ssize(cases.changed) - cases.passed_before, key_text(shown));
  if (!smallest) finding.detail += ", which only a new run can show";
  return finding;
}

/// A fault that seldom misses can be a certain finding and a flaky one in one run, and only the
/// certain one in the next. Its few new failures are then the cases that it missed before.
bool absorbed_flaky_finding(const Finding& finding, const ComparedCases& cases,
                            const BackendReport& old, const BackendReport& now) {
  const auto is_flaky_alike = [&](const Finding& other) {
    return other.is_intermittent() && other.op() == finding.op() &&
           other.symptom.site() == finding.symptom.site();
  };
  return cases.unchanged >= kBeyondChance && cases.passed_before == std::ssize(cases.changed) &&
         cases.passed_before < kBeyondChance && std::ranges::any_of(old.findings, is_flaky_alike) &&
         std::ranges::none_of(now.findings, is_flaky_alike);
}

void mark_new(const BackendReport& old, bool same, BackendReport& now,
              const BaselineOptions& options) {
  const Baseline baseline(old);
  std::vector<Finding> changes;
  for (Finding& finding : now.findings) {
    finding.is_new.reset();
    if (!baseline.applies_to(finding)) continue;
    const std::vector<const Finding*> olds = baseline.predecessors_of(finding);
    ComparedCases cases = compare_cases(baseline, finding);
    if (may_be_chance(finding, cases, olds) || absorbed_flaky_finding(finding, cases, old, now)) {
      cases.any_unknown |= !cases.changed.empty();
      cases.changed.clear();
    }
    // Without the cases' outcomes, a second fault behind an old id shows only as a wider scope.
    const bool spread = same && !old.cases && std::ranges::none_of(olds, [&](const Finding* each) {
                          return finding.scope.implies(each->scope);
                        });
    const bool unmatched = !finding.expected && (olds.empty() || spread);
    const bool all_new =
        finding.changed ? !cases.changed.empty() : unmatched && cases.unchanged == 0;
    if (all_new || !finding.expected) finding.is_new = all_new || (unmatched && cases.any_unknown);
    if (!all_new && !cases.changed.empty()) {
      changes.push_back(split_off(cases, baseline, finding, options));
      changes.back().repro = repro_command(changes.back(), now.selector, /*strict=*/true);
    }
  }
  std::erase_if(now.findings, [](const Finding& finding) { return finding.count == 0; });
  std::ranges::move(changes, std::back_inserter(now.findings));
}

/// `same_selection` stands in for the outcomes that reports of 0.1.0 lack.
bool was_tested_again(const Finding& old, const BackendReport& now, bool same_selection) {
  const auto in = [](const CaseKeys& keys) {
    return [&keys](const auto& each) { return keys.contains(each.first); };
  };
  if (!now.cases) return same_selection;
  const CaseKey example = key_of(old.example);
  if (now.cases->excluded.contains(example) ||
      std::ranges::any_of(old.failures, in(now.cases->excluded))) {
    return false;
  }
  if (old.stable && now.cases->passed.contains(example)) return true;
  return old.failures.empty() ? same_selection
                              : std::ranges::all_of(old.failures, in(now.cases->passed));
}

void list_fixed(const BackendReport& old, bool same_selection, BackendReport& now) {
  for (const Finding& known : old.findings) {
    const bool remains = std::ranges::any_of(now.findings, [&](const Finding& finding) {
      const auto fails = [&](const auto& each) { return finding.failures.contains(each.first); };
      return is_related(finding, known) || std::ranges::any_of(known.failures, fails) ||
             (finding.expected && finding.op() == known.op() && shows(finding, known.symptom) &&
              finding.scope.matches(known.features));
    });
    if (known.expected || remains) continue;
    if (was_tested_again(known, now, same_selection)) {
      now.fixed.push_back(known.id);
    } else {
      now.notices.push_back("not tested again, as its cases did not run: " + known.id);
    }
  }
}

}  // namespace

const BackendReport* counterpart_in(const Report& baseline, const std::string& name,
                                    std::size_t backends) {
  const auto found = std::ranges::find(baseline.backends, name, &BackendReport::name);
  if (found != baseline.backends.end()) return &*found;
  return baseline.backends.size() == 1 && backends == 1 ? baseline.backends.data() : nullptr;
}

bool same_cases(const Report& one, const Report& other) {
  Selection selection = one.selection;
  selection.shard = other.selection.shard;
  return selection == other.selection && !selection.seconds && one.version == other.version;
}

Baseline::Baseline(const BackendReport& old) : old_(old) {
  for (const Finding& finding : old.findings) {
    for (const auto& [key, failure] : finding.failures) failed_[key] = &finding;
    if (!finding.expected) examples_[key_of(finding.example)] = finding.symptom;
  }
}

Change Baseline::change_of(CaseKey key, const Failure& failure, const Finding& finding) const {
  const auto old = failed_.find(key);
  if (old == failed_.end()) {
    if (old_.cases && old_.cases->passed.contains(key)) return Change::PassedBefore;
    const auto example = examples_.find(key);
    const bool as_before =
        example != examples_.end() && failure.size() == 1 && has_symptom(failure, example->second);
    return old_.cases && as_before ? Change::None : Change::NeverRan;
  }
  // What an expectation no longer excuses is new, though it is as it was.
  if (!old->second->stable || (old->second->expected && !finding.expected && !finding.changed)) {
    return Change::NeverRan;
  }
  return first_change(*failure_of(key), failure) == nullptr ? Change::None
                                                            : Change::FailedOtherwise;
}

const Failure* Baseline::failure_of(CaseKey key) const {
  const auto old = failed_.find(key);
  return old == failed_.end() ? nullptr : &old->second->failures.at(key);
}

std::vector<const Finding*> Baseline::predecessors_of(const Finding& finding) const {
  std::vector<const Finding*> olds;
  std::optional<Condition> reach;
  bool same_id = false;
  for (const Finding& old : old_.findings) {
    if (!is_related(finding, old)) continue;
    olds.push_back(&old);
    same_id |= old.id == finding.id || is_matched_by_site(finding, old);
    const Condition cause = terms_of_cause(old.scope, old.symptom);
    if (!reach) reach = cause;
    reach->cover(cause);
  }
  // Several old findings may be one now, and a partial fix leaves a narrower trigger.
  const bool within = reach && (same_id || finding.trigger.implies(*reach));
  return within && !has_new_symptom(finding, olds) ? olds : std::vector<const Finding*>();
}

bool Baseline::applies_to(const Finding& finding) const {
  return !finding.expected ||
         std::ranges::count(old_.expectations, finding.expectation, &ExpectationUse::id) > 0;
}

void apply_baseline(const Report& baseline, Report& current, const BaselineOptions& options) {
  const bool same = same_cases(baseline, current) && baseline.complete &&
                    baseline.selection.shard == current.selection.shard;
  for (BackendReport& backend : current.backends) {
    backend.fixed.clear();
    backend.lost_coverage.clear();
    const BackendReport* old = counterpart_in(baseline, backend.name, current.backends.size());
    if (old == nullptr) {
      backend.notices.emplace_back("the baseline does not have this backend");
      mark_new({}, same, backend, options);
      continue;
    }
    if (old->name != backend.name) {
      backend.notices.push_back("the baseline is of another backend: " + shortened(old->name, 60));
    }
    mark_new(*old, same, backend, options);
    backend.lost_kernels = lost_kernels(old->execution, backend.execution, same);
    // An error or --fail-fast has cut the run short, and it does not pass anyway.
    if (!current.complete) continue;
    const bool lost =
        find_lost_coverage({baseline.selection, *old}, current.selection, backend, options);
    if (current.selection.shard.count == 1) {
      // In another release, the same selection means other cases.
      const bool repeated =
          baseline.selection == current.selection && baseline.version == current.version;
      list_fixed(*old, !lost && repeated, backend);
    }
  }
  find_lost_backends(baseline, current, options);
}

}  // namespace bagcheck
