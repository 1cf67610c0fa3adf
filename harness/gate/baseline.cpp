#include "gate/baseline.hpp"

#include <algorithm>

#include "query/common_features.hpp"
#include "triage/grouping.hpp"

namespace bagcheck {
namespace {

bool shows(const Finding& finding, const Symptom& symptom) {
  const auto has = [&](const auto& each) { return find_mode(each.second, symptom) != nullptr; };
  // A report of 0.1.0 has only the kinds of its failures.
  return finding.symptom == symptom ||
         (finding.failures.empty() ? finding.also.contains(symptom.kind)
                                   : std::ranges::any_of(finding.failures, has));
}

void add_finding(const Finding& finding, Record& record) {
  for (const auto& [key, failure] : finding.failures)
    record.add_failure(finding.op(), key, failure);
}

/// The baseline's shrunk cases run on every seed. Each may fail with any symptom that the baseline
/// has.
void add_example(const Finding& finding, Record& record) {
  if (finding.failures.empty() || record.has(key_of(finding.example))) return;
  Failure& failure = record.failed[key_of(finding.example)];
  for (const auto& [known, repeat] : record.symptoms) {
    if (known.first == finding.op()) failure.push_back({known.second, {}, Repeat::OtherValues});
  }
}

}  // namespace

Baseline::Baseline(const BackendReport& old, const std::string& version) : old_(old) {
  record_ = {.passed = old.cases ? old.cases->passed : CaseKeys(), .version = version};
  unexcused_.version = version;
  for (const Finding& finding : old.declined) add_finding(finding, record_);
  for (const Finding& finding : old.findings) {
    add_finding(finding, record_);
    if (!finding.expected) add_finding(finding, unexcused_);
  }
  for (const Finding& finding : old.findings) {
    if (finding.expected) continue;
    for (Record* record : {&record_, &unexcused_}) add_example(finding, *record);
  }
}

std::pair<Change, const FailureMode*> Baseline::change_of(CaseKey key, const Failure& failure,
                                                          const Finding& finding) const {
  std::pair surest(Change::None, &failure.front());
  for (const FailureMode& mode : failure) {
    if (finding.expected && mode.is_flaky()) continue;
    Change change = record_.change_of(finding.op(), key, failure, mode);
    // A failure counts as new if its expectation was removed, even though it has not changed.
    const bool is_own = mode.symptom == finding.symptom || finding.symptom.kind == Kind::Flaky;
    if (change == Change::None && is_own && !finding.expected && !finding.changed &&
        unexcused_.change_of(finding.op(), key, failure, mode) != Change::None) {
      change = Change::NeverRan;
    }
    if (change > surest.first) surest = {change, &mode};
  }
  return surest;
}

bool is_related(const Finding& now, const Finding& old) {
  if (now.op() != old.op() || (old.expected && !now.expected)) return false;
  // The trigger of a flaky bug may differ between runs, so only the site is compared.
  if (now.by_chance && old.by_chance) return now.symptom.site() == old.symptom.site();
  // A bug that strikes nearly always may have looked deterministic in the baseline.
  if (now.symptom == old.symptom.as_flaky()) return old.scope.matches(now.features);
  const auto failed_before = [&](const auto& each) { return old.failures.contains(each.first); };
  return !now.is_intermittent() && !old.is_intermittent() &&
         (shows(old, now.symptom) || shows(now, old.symptom)) &&
         errors_alike(now.evidence.error, old.evidence.error) &&
         (now.id == old.id || now.scope.matches(old.features) ||
          terms_of_cause(old.scope, old.symptom).matches(now.features) ||
          std::ranges::any_of(now.failures, failed_before));
}

bool Baseline::continues(const Finding& finding) const {
  std::optional<Condition> reach;
  for (const Finding& old : old_.findings) {
    if (!is_related(finding, old) || !(finding.by_chance || shows(old, finding.symptom))) continue;
    // An old finding that was cut short has no reliable trigger, so it may cover any case.
    if (old.id == finding.id || old.cut_short ||
        (finding.by_chance && (old.by_chance || finding.is_intermittent())))
      return true;
    const Condition cause = terms_of_cause(old.scope, old.symptom);
    if (!reach) reach = cause;
    reach->cover(cause);
  }
  // Several old findings may be one now, and a partial fix leaves a narrower trigger.
  return reach && finding.trigger.implies(*reach);
}

bool Baseline::is_near_old_bug(const Features& features) const {
  return std::ranges::any_of(old_.findings, [&](const Finding& old) {
    return !old.expected && !old.is_intermittent() && old.scope.matches(features) &&
           old.features[feature::kOp] == features[feature::kOp];
  });
}

bool Baseline::applies_to(const Finding& finding) const {
  return !finding.expected ||
         std::ranges::count(old_.expectations, finding.expectation, &ExpectationUse::id) > 0;
}

const BackendReport* counterpart_in(const Report& baseline, const std::string& name,
                                    std::size_t backends) {
  const auto found = std::ranges::find(baseline.backends, name, &BackendReport::name);
  if (found != baseline.backends.end()) return &*found;
  return baseline.backends.size() == 1 && backends == 1 ? baseline.backends.data() : nullptr;
}

}  // namespace bagcheck
