#include "gate/lost_coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "gate/baseline.hpp"
#include "gate/regenerate.hpp"
#include "ops/registry.hpp"
#include "query/condition_text.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// For a report of 0.1.0, which has no keys. It counted the cases that it skipped, so it ran those
/// of a condition if it skipped none for one of the terms.
bool ran_by_its_matrix(const Condition& cases, const BackendReport& old, const BackendReport& now) {
  bool skipped_none = old.counts[Grade::Unsupported] == 0;
  for (const Term& term : cases.terms()) {
    if (term.feature->is_count()) continue;
    Counts counts;
    for (std::int64_t value = 0; const Counts& cell : old.matrix.at(term.feature->position)) {
      // PyTorch's own kernel stood in for an operator that the entry lacks.
      const bool stood_in =
          term.feature == feature::kOp && now.profile &&
          std::ranges::count(now.profile->missing_operators, feature::kOp.values[value]) > 0;
      if (term.allows(value++) && !stood_in) counts += cell;
    }
    if (counts.judged() == 0) return false;
    skipped_none |= counts[Grade::Unsupported] == 0;
  }
  return skipped_none;
}

/// Describes the cases that ran before and are excluded now ("" if none), and removes them from
/// `absent`.
std::string exclusions(const EarlierRun& old, const BackendReport& now, CaseKeys& absent) {
  const auto excluded_by = [](const BackendReport& backend) {
    return backend.profile.value_or(ProfileSummary()).excluded;
  };
  const std::vector<Condition> conditions = excluded_by(now);
  std::set<std::string> filters;
  std::int64_t lost = 0;
  // Generated cases that the profile excludes never come up, so the baseline's are made again.
  if (conditions != excluded_by(old.backend)) {
    recall({{old.selection}}, absent, [&](CaseKey key, const Case& test_case) {
      const Features features = features_of(test_case);
      for (const Condition& excluded : conditions) {
        if (!excluded.matches(features)) continue;
        filters.insert(filter_text(excluded));
        lost += static_cast<std::int64_t>(absent.erase(key));
      }
    });
  }
  for (const CaseKey key : now.cases ? now.cases->excluded : CaseKeys()) {
    lost += static_cast<std::int64_t>(absent.erase(key));
  }
  for (const Condition& excluded : conditions) {
    if (!old.backend.cases && ran_by_its_matrix(excluded, old.backend, now)) {
      filters.insert(filter_text(excluded));
    }
  }
  if (lost == 0 && filters.empty()) return "";
  return fmt::format("the profile now excludes {} that the baseline ran{}{}",
                     lost > 0 ? counted(lost, "case") : "cases", filters.empty() ? "" : ": ",
                     fmt::join(filters, "; "));
}

/// How the selection has been narrowed, or "".
std::string narrowing(const Selection& before, const Selection& after) {
  if (after.only_name != before.only_name && !after.only_name.empty()) {
    return "--only " + shortened(after.only_name, 60);
  }
  if (!before.only.implies(after.only)) return "--only " + filter_text(after.only);
  return after.source != before.source && after.source != Source::All
             ? fmt::format("--source {}", name_of(after.source))
             : "";
}

/// Whether the run is shorter because its profile has come to ask for that.
bool is_cut_by_profile(const EarlierRun& old, const Selection& selection,
                       const BackendReport& now) {
  if (!old.backend.profile || !now.profile) return false;
  const ProfileSummary& before = *old.backend.profile;
  const ProfileSummary& after = *now.profile;
  // A default that has been removed is lowered too, if the general one is lower.
  const auto lowered = [](const auto& was, const auto& is, const auto& ran, const auto& runs) {
    return is != was && runs < ran && (is ? is == runs : was == ran);
  };
  const auto count = [](const BackendReport& backend, const Selection& run) {
    return backend.generated_cases ? backend.generated_cases : run.cases;
  };
  return (selection.cases && lowered(before.cases, after.cases, count(old.backend, old.selection),
                                     count(now, selection))) ||
         lowered(before.size, after.size, old.selection.size, selection.size);
}

}  // namespace

void find_lost_coverage(const EarlierRun& old, const Selection& selection, BackendReport& now,
                        const CoverageRules& rules) {
  const auto note = [&](const std::string& text, bool fails) {
    if (fails && old.backend.name == now.name)
      return note_lost_coverage(now, text, rules.lost_coverage);
    now.notices.push_back(text);
  };
  CaseKeys absent = old.backend.cases_that_ran();
  for (const CaseKey key : now.cases_that_ran()) absent.erase(key);

  if (const std::string text = exclusions(old, now, absent); !text.empty()) note(text, true);
  if (is_cut_by_profile(old, selection, now)) {
    note(R"(the profile's "cases" or "size" leaves out cases that the baseline ran)", true);
  } else if (const std::string flag = narrowing(old.selection, selection); !flag.empty()) {
    note(fmt::format("{} leaves out cases that the baseline ran", flag), !rules.chosen_selection);
  } else if (selection.shard.count > 1 && selection.shard != old.selection.shard) {
    if (!rules.chosen_selection)
      note("this is one shard, so most cases of the baseline did not run", false);
  } else if (now.cases && selection.seed == old.selection.seed && !absent.empty()) {
    note(fmt::format("{} of the baseline did not run", counted(std::ssize(absent), "case")),
         selection.cases_per_shape > old.selection.cases_per_shape);
  }
}

void find_lost_backends(const Report& baseline, Report& current, const CoverageRules& rules) {
  for (const BackendReport& old : baseline.backends) {
    if (current.backends.empty() || !old.error.empty() ||
        counterpart_in(current, old.name, baseline.backends.size()) != nullptr) {
      continue;
    }
    const std::string text =
        fmt::format("the baseline's backend {} was not tested", shortened(old.name, 60));
    if (rules.chosen_backends) {
      current.backends.front().notices.push_back(text);
    } else {
      note_lost_coverage(current.backends.front(), text, rules.lost_coverage);
    }
  }
}

}  // namespace bagcheck
