#include "gate/lost_coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/regenerate.hpp"
#include "ops/registry.hpp"
#include "query/condition_text.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// Release 0.1.0 ran PyTorch's own kernel for an operator that an entry lacks, and counted that.
bool was_stood_in_for(std::string_view op, const BackendReport& old, const BackendReport& now) {
  return !old.profile && now.profile && std::ranges::count(now.profile->missing_operators, op) > 0;
}

/// With another seed, or with a report of 0.1.0, there are few keys to compare. The matrix still
/// shows a value of a feature that is now unsupported as a whole. Gives it as a filter, or "".
std::string newly_unsupported_value(const BackendReport& old, const BackendReport& now) {
  // Rarer values may come up only in cases that were excluded all along.
  constexpr std::int64_t kEnoughCases = 8;
  for (const FeatureSpec& spec : feature_specs()) {
    const auto feature = spec.position;
    for (std::size_t value = 0; value < spec.values.size(); ++value) {
      if (spec == feature::kOp && was_stood_in_for(spec.values[value], old, now)) continue;
      const Counts& before = old.matrix.at(feature)[value];
      const Counts& after = now.matrix.at(feature)[value];
      if (before.judged() >= kEnoughCases && after.total() >= kEnoughCases &&
          after[Grade::Unsupported] == after.total()) {
        return filter_text({Term::equal(spec, value)});
      }
    }
  }
  return "";
}

/// Going by the counts alone.
bool excludes_more(const EarlierRun& earlier, const Selection& selection,
                   const BackendReport& now) {
  const BackendReport& old = earlier.backend;
  Selection reseeded = selection;
  reseeded.seed = earlier.selection.seed;
  reseeded.excluded = earlier.selection.excluded;
  if (reseeded != earlier.selection || selection.seconds) return false;
  if (old.cases && old.profile && now.cases && now.profile) {
    return old.profile->digest != now.profile->digest && old.cases->excluded.empty() &&
           !now.cases->excluded.empty();
  }
  // Release 0.1.0 generated other cases in the same proportions, and had fewer named ones.
  std::int64_t before = 0;
  std::int64_t after = 0;
  const auto ops = feature::kOp.position;
  for (std::size_t op = 0; op < old.matrix.at(ops).size(); ++op) {
    if (was_stood_in_for(feature::kOp.values[op], old, now)) continue;
    before += old.matrix.at(ops)[op][Grade::Unsupported];
    after += now.matrix.at(ops)[op][Grade::Unsupported];
  }
  const std::int64_t added = std::max<std::int64_t>(now.counts.total() - old.counts.total(), 0);
  // Two samples of one profile differ by three standard deviations once in about a thousand runs.
  return static_cast<double>(after - added - before) >
         3 * std::sqrt(static_cast<double>(after + before));
}

/// What the profile has come to exclude, or "".
std::string exclusions(const EarlierRun& earlier, const Selection& selection,
                       const BackendReport& now) {
  const BackendReport& old = earlier.backend;
  const CaseKeys none;
  const CaseKeys& excluded = now.cases ? now.cases->excluded : none;
  CaseKeys ran = old.cases_that_ran();
  for (const Finding& finding : old.findings) {
    if (!old.cases && !was_stood_in_for(finding.op(), old, now))
      ran.insert(key_of(finding.example));
  }
  const auto lost = std::ranges::count_if(ran, [&](CaseKey key) { return excluded.contains(key); });

  const std::string value = newly_unsupported_value(old, now);
  if (lost > 0 && old.cases) {
    return fmt::format("the profile now excludes {} that the baseline ran{}", counted(lost, "case"),
                       value.empty() ? "" : ", among them all with " + value);
  }
  if (!value.empty())
    return fmt::format("the profile now excludes {}, which the baseline ran", value);
  return lost > 0 || excludes_more(earlier, selection, now)
             ? "the profile now excludes cases that the baseline ran"
             : "";
}

/// The report as it would be had the run counted the baseline's cases that it never generated,
/// because its profile excludes them, as unsupported.
BackendReport with_unplanned_cases(const EarlierRun& old, const Selection& selection,
                                   BackendReport now) {
  if (!now.cases || selection.excluded == old.selection.excluded) return now;
  std::int64_t left = old.backend.counts.total() * old.selection.shard.count;
  regenerate_while(old.selection, [&](const Case& test_case) {
    const Features features = features_of(test_case);
    if (any_matches(selection.excluded, features)) {
      now.cases->excluded.insert(key_of(test_case));
      count_in_matrix(now.matrix, features, Grade::Unsupported);
    }
    return --left > 0;
  });
  return now;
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
  return (selection.cases &&
          lowered(before.cases, after.cases, old.selection.cases, selection.cases)) ||
         lowered(before.size, after.size, old.selection.size, selection.size);
}

}  // namespace

bool find_lost_coverage(const EarlierRun& old, const Selection& selection, BackendReport& now,
                        const BaselineOptions& options) {
  bool lost = false;
  const auto note = [&](const std::string& text, bool fails) {
    lost = true;
    if (fails && old.backend.name == now.name)
      return note_lost_coverage(now, text, options.lost_coverage);
    now.notices.push_back(text);
  };
  const BackendReport whole = with_unplanned_cases(old, selection, now);
  if (const std::string text = exclusions(old, selection, whole); !text.empty()) note(text, true);
  if (const std::string flag = narrowing(old.selection, selection); !flag.empty()) {
    note(fmt::format("{} leaves out cases that the baseline ran", flag), !options.chosen_selection);
  } else if (is_cut_by_profile(old, selection, now)) {
    note(R"(the profile's "cases" or "size" leaves out cases that the baseline ran)", true);
  } else if (selection.shard.count > 1 && selection.shard != old.selection.shard) {
    if (!options.chosen_selection)
      note("this is one shard, so most cases of the baseline did not run", false);
  } else if (now.cases && selection.seed == old.selection.seed && selection.shard.count == 1) {
    const CaseKeys ran = now.cases_that_ran();
    const auto absent = std::ranges::count_if(old.backend.cases_that_ran(), [&](CaseKey key) {
      return !ran.contains(key) && !whole.cases->excluded.contains(key);
    });
    if (absent > 0)
      note(fmt::format("{} of the baseline did not run", counted(absent, "case")),
           selection.cases_per_shape > old.selection.cases_per_shape);
  }
  return lost;
}

void find_lost_backends(const Report& baseline, Report& current, const BaselineOptions& options) {
  for (const BackendReport& old : baseline.backends) {
    if (current.backends.empty() || !old.error.empty() ||
        counterpart_in(current, old.name, baseline.backends.size()) != nullptr) {
      continue;
    }
    const std::string text =
        fmt::format("the baseline's backend {} was not tested", shortened(old.name, 60));
    if (options.chosen_backends) {
      current.backends.front().notices.push_back(text);
    } else {
      note_lost_coverage(current.backends.front(), text, options.lost_coverage);
    }
  }
}

}  // namespace bagcheck
