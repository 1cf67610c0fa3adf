#include "judge/gate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "judge/fallback_rules.hpp"

namespace bagcheck {
namespace {

/// The same id, or what is left of the old finding after a partial fix.
bool continues(const Finding& now, const Finding& old) {
  return now.same_symptom(old) && (now.id == old.id || now.trigger.implies(old.scope));
}

void compare_findings(const BackendReport& old, bool same, bool whole_run, BackendReport& now) {
  for (Finding& finding : now.findings) {
    if (!finding.expected) finding.is_new = is_new(finding, old, same);
  }
  now.fixed.clear();
  for (const Finding& known : old.findings) {
    const bool remains = std::ranges::any_of(now.findings, [&](const Finding& finding) {
      return continues(finding, known) ||
             (finding.op() == known.op() && finding.symptom == known.symptom &&
              finding.scope.matches(known.features));
    });
    if (!known.expected && !remains && whole_run) now.fixed.push_back(known.id);
  }
}

}  // namespace

const BackendReport* counterpart_in(const Report& baseline, const std::string& name,
                                    std::size_t backends) {
  const auto found = std::ranges::find(baseline.backends, name, &BackendReport::name);
  if (found != baseline.backends.end()) return &*found;
  return baseline.backends.size() == 1 && backends == 1 ? baseline.backends.data() : nullptr;
}

bool is_new(const Finding& finding, const BackendReport& old, bool same) {
  return std::ranges::none_of(old.findings, [&](const Finding& known) {
    return continues(finding, known) && (!same || finding.scope.implies(known.scope));
  });
}

bool same_cases(const Report& one, const Report& other) {
  Selection selection = one.selection;
  selection.shard = other.selection.shard;
  return selection == other.selection && !selection.seconds && one.version == other.version;
}

void apply_baseline(const Report& baseline, Report& current) {
  const bool same = same_cases(baseline, current) && baseline.complete &&
                    baseline.selection.shard == current.selection.shard;
  for (BackendReport& backend : current.backends) {
    const BackendReport* old = counterpart_in(baseline, backend.name, current.backends.size());
    if (old == nullptr) backend.notices.emplace_back("the baseline does not have this backend");
    const BackendReport none;
    compare_findings(old != nullptr ? *old : none, same,
                     current.complete && current.selection.shard.count == 1, backend);
    if (old != nullptr) {
      backend.lost_kernels = lost_kernels(old->execution, backend.execution, same);
    }
  }
}

std::vector<Expectation> draft_expectations(const BackendReport& backend) {
  std::vector<Expectation> entries;
  for (const Finding& finding : backend.findings) {
    if (finding.expected) continue;
    Expectation entry;
    entry.when = without_implied_terms(finding.scope);
    entry.when.require(
        Term::equal(Feature::Op, *find_name(finding.op(), EnumNames<OpName>::kNames)));
    entry.kinds = {finding.symptom.kind};
    std::ranges::remove_copy(finding.also, std::back_inserter(entry.kinds), finding.symptom.kind);
    if (finding.also.empty()) entry.tensor = finding.symptom.tensor;
    entry.reason = fmt::format("{} ({})", finding.summary(), finding.detail);
    // A flaky witness would pass, and so make the entry stale.
    if (finding.symptom.kind != Kind::Flaky) entry.witness = finding.example;
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace bagcheck
