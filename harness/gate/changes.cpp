#include "gate/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "catalog/installation.hpp"
#include "gate/baseline.hpp"
#include "gate/fallback_rules.hpp"
#include "gate/regenerate.hpp"
#include "ops/case_features.hpp"
#include "query/condition_text.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

using Changes = std::map<CaseKey, Change>;

CaseKeys keys_of(const Changes& changes) {
  const auto keys = std::views::keys(changes);
  return {keys.begin(), keys.end()};
}

/// Compares the findings of one backend with its baseline.
struct NewFindings {
  /// The cases whose change is `least` or a clearer one.
  Changes changes_in(const Finding& finding, Change least) const {
    Changes changes;
    for (const auto& [key, failure] : finding.failures) {
      const Change change = baseline.change_of(key, failure, finding).first;
      if (change >= least) changes[key] = change;
    }
    if (least > Change::NeverRan && baseline.record().is_outdated()) {
      recall(source, keys_of(changes), [&](CaseKey key, const Case& test_case) {
        if (!baseline.record().is_valid_for(test_case)) changes.erase(key);
      });
    }
    return changes;
  }

  /// The best case to show: outside the old findings' triggers if possible, and then the smallest.
  std::optional<Case> clearest_case(const Changes& changes) const {
    std::optional<Case> clearest;
    std::tuple<bool, bool, std::int64_t> least;
    recall(source, keys_of(changes), [&](CaseKey key, const Case& test_case) {
      const std::tuple burden(changes.at(key) != Change::PassedBefore,
                              baseline.is_near_old_bug(features_of(test_case)),
                              element_count(test_case));
      if (!clearest || burden < least) std::tie(clearest, least) = std::pair(test_case, burden);
    });
    return clearest;
  }

  /// Moves the changed cases out of `known`, into a finding that shows one of them as it is.
  /// Shrinking would lead back to the old bug.
  Finding split_off(const Changes& changes, Finding& known) const {
    Finding finding = known;
    finding.failures.clear();
    for (const auto& [key, change] : changes) finding.failures.insert(known.failures.extract(key));
    // A case may have run more than once.
    finding.count =
        known.failures.empty() && known.not_run == 0 ? known.count : std::ssize(changes);
    known.count -= finding.count;
    finding.not_run = 0;
    finding.named_cases.clear();
    finding.also.clear();
    finding.is_new = true;

    const std::optional<Case> clearest = clearest_case(changes);
    const CaseKey shown = clearest ? key_of(*clearest) : changes.begin()->first;
    const FailureMode& mode = *baseline.change_of(shown, finding.failures.at(shown), known).second;
    finding.symptom = mode.is_flaky() ? mode.symptom.as_flaky() : mode.symptom;
    finding.mark_changed();
    const auto values = std::views::values(changes);
    finding.detail = fmt::format(
        "in the baseline, {} of these cases passed and {} failed in another way, such as the case "
        "{}",
        std::ranges::count(values, Change::PassedBefore),
        std::ranges::count(values, Change::FailedOtherwise), key_text(shown));
    if (!clearest) {
      finding.repro =
          fmt::format("bagcheck run {} --baseline BASELINE.json", shell_words(now.selector));
      return finding;
    }
    finding.example = *clearest;
    finding.features = features_of(finding.example);
    finding.evidence = {std::string(kNotStored), std::string(kNotStored), std::string(kNotStored)};
    finding.log.clear();
    finding.repro = repro_command(finding, now.selector, /*strict=*/true);
    return finding;
  }

  void mark(Finding& finding) {
    finding.is_new.reset();
    if (!baseline.applies_to(finding)) return;
    const bool continued = finding.expected || baseline.continues(finding);
    const Changes changes =
        changes_in(finding, continued ? Change::FailedOtherwise : Change::NeverRan);
    if (!finding.expected) finding.is_new = !continued && finding.failures.empty();
    if (changes.empty()) return;
    const bool stands_apart = !continued && !baseline.is_near_old_bug(finding.features);
    if (stands_apart || (finding.changed && changes.size() == finding.failures.size())) {
      finding.is_new = true;
    } else {
      added.push_back(split_off(changes, finding));
    }
  }

  /// An error that is allowed is a finding where the baseline got a result.
  void mark_declined(Finding& declined, const BackendReport& old) {
    const bool missing = !declined.expected;
    const Record& record = baseline.record();
    // Some cases of a capability may work though it is missing.
    const bool was_missing =
        missing && std::ranges::count(old.declined, declined.id, &Finding::id) > 0;
    // Releases before 0.3.0 did not tell a refusal from a result.
    if (!missing && record.is_outdated()) return;
    if ((!missing || was_missing) && record.has_flaky_bug(declined.op())) return;
    const Changes changes = changes_in(declined, Change::PassedBefore);
    const bool worked = !was_missing && old.capabilities.contains(filter_text(declined.trigger));
    if (changes.empty() && !(missing && worked)) return;
    Finding finding = missing ? std::exchange(declined, {}) : split_off(changes, declined);
    if (!missing) finding.detail = declined.detail + "; " + finding.detail;
    finding.expected = false;
    finding.is_new = true;
    // The refusal was counted as passed, or as unspecified if an earlier result was unspecified.
    std::int64_t& counted = now.counts[missing ? Grade::Unsupported : Grade::Passed];
    now.counts[Grade::Unspecified] -= std::max<std::int64_t>(finding.count - counted, 0);
    counted -= std::min(counted, finding.count);
    now.counts[Grade::Failed] += finding.count;
    added.push_back(std::move(finding));
  }

  void mark_all(const BackendReport& old) && {
    for (Finding& finding : now.findings) mark(finding);
    for (Finding& declined : now.declined) mark_declined(declined, old);
    for (auto* findings : {&now.findings, &now.declined}) {
      std::erase_if(*findings, [](const Finding& finding) { return finding.count == 0; });
    }
    std::ranges::move(added, std::back_inserter(now.findings));
  }

  Baseline baseline;
  BackendReport& now;
  const CaseOrigins& source;
  std::vector<Finding> added{};
};

Matrix matrix_of_new_findings(const BackendReport& backend, const CaseOrigins& source) {
  std::map<CaseKey, const Finding*> unseen;
  Matrix matrix = empty_matrix();
  const auto count = [&](const Finding& finding, const Features& features) {
    count_in_matrix(matrix, features, finding.expected ? Grade::Expected : Grade::Failed);
  };
  for (const Finding& finding : backend.findings | std::views::filter(blocks)) {
    if (finding.failures.empty()) count(finding, finding.features);
    for (const auto& [key, failure] : finding.failures) unseen[key] = &finding;
  }
  const auto keys = std::views::keys(unseen);
  recall(source, {keys.begin(), keys.end()}, [&](CaseKey key, const Case& test_case) {
    count(*unseen.extract(key).mapped(), features_of(test_case));
  });
  for (const auto& [key, finding] : unseen) count(*finding, finding->features);
  return matrix;
}

void list_fixed(const BackendReport& old, BackendReport& now) {
  const auto passes = [&](CaseKey key) { return now.cases && now.cases->passed.contains(key); };
  for (const Finding& known : old.findings) {
    const bool remains = std::ranges::any_of(now.findings, [&](const Finding& finding) {
      const auto fails = [&](const auto& each) { return finding.failures.contains(each.first); };
      return is_related(finding, known) || std::ranges::any_of(known.failures, fails);
    });
    if (known.expected || remains) continue;
    const bool all_pass =
        !known.failures.empty() && std::ranges::all_of(std::views::keys(known.failures), passes);
    if (all_pass || (known.stable && passes(key_of(known.example)))) {
      now.fixed.push_back(known.id);
    } else {
      now.notices.push_back("not tested again, as its cases did not run: " + known.id);
    }
  }
}

}  // namespace

bool same_cases(const Report& one, const Report& other) {
  Selection selection = one.selection;
  selection.shard = other.selection.shard;
  return selection == other.selection && !selection.seconds && one.version == other.version;
}

void apply_baseline(const Report& baseline, Report& current, const CoverageRules& rules,
                    const std::vector<Case>& listed) {
  const bool same = same_cases(baseline, current) && baseline.complete &&
                    baseline.selection.shard == current.selection.shard;
  CaseOrigins source{{current.selection}, listed};
  if (!same) source.selections.push_back(baseline.selection);
  // Two reports of one old release had the same bounds.
  const std::string version(baseline.version == current.version ? bagcheck_version()
                                                                : baseline.version);
  const BackendReport none;
  for (BackendReport& backend : current.backends) {
    backend.fixed.clear();
    backend.lost_coverage.clear();
    const BackendReport* found = counterpart_in(baseline, backend.name, current.backends.size());
    const BackendReport& old = found != nullptr ? *found : none;
    NewFindings{Baseline(old, version), backend, source}.mark_all(old);
    backend.new_matrix = matrix_of_new_findings(backend, source);
    if (found == nullptr) {
      backend.notices.emplace_back("the baseline does not have this backend");
      continue;
    }
    if (old.name != backend.name) {
      backend.notices.push_back("the baseline is of another backend: " + shortened(old.name, 60));
    }
    const bool same_run = same && old.generated_cases == backend.generated_cases;
    backend.lost_kernels = lost_kernels(old.execution, backend.execution, same_run);
    backend.new_waits = lost_kernels(old.waiting, backend.waiting, same_run);
    // An error or --fail-fast has cut the run short, and it does not pass anyway.
    if (!current.complete) continue;
    find_lost_coverage({baseline.selection, old}, current.selection, backend, rules);
    if (current.selection.shard.count == 1) list_fixed(old, backend);
  }
  find_lost_backends(baseline, current, rules);
}

}  // namespace bagcheck
