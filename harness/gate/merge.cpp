#include "gate/merge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/fallback_rules.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"
#include "triage/grouping.hpp"

namespace bagcheck {
namespace {

/// How `other` shows that it is not from the run of `first`, or "".
std::string mismatch(const Report& first, const Report& other) {
  Selection selection = other.selection;
  selection.shard.index = first.selection.shard.index;
  if (selection.seed != first.selection.seed) return "its seed differs";
  if (selection.shard != first.selection.shard) return "its number of shards differs";
  if (other.version != first.version) return "its version of bagcheck differs";
  if (other.strict != first.strict) return "only one of the two is strict";
  const auto same_backend = [](const BackendReport& left, const BackendReport& right) {
    const bool started = !left.environment.empty() && !right.environment.empty();
    return left.name == right.name && (!started || left.environment == right.environment);
  };
  if (!std::ranges::equal(first.backends, other.backends, same_backend)) {
    return "its backends or their versions differ";
  }
  for (std::size_t index = 0; index < first.backends.size(); ++index) {
    const BackendReport& left = first.backends[index];
    const BackendReport& right = other.backends[index];
    if (!left.profile || !right.profile) continue;
    if (left.profile->digest != right.profile->digest ||
        left.profile->missing_operators != right.profile->missing_operators ||
        !std::ranges::equal(left.expectations, right.expectations, {}, &ExpectationUse::id,
                            &ExpectationUse::id)) {
      return fmt::format("the profile of {}, or its expectations, differ",
                         shortened(left.name, 60));
    }
  }
  // Last, as another profile gives another selection too.
  return selection != first.selection ? "its selection of cases differs" : "";
}

void require_one_run(const std::vector<ReportFile>& shards) {
  const ReportFile& first = shards.front();
  const std::int64_t count = first.report.selection.shard.count;
  for (const ReportFile& shard : shards) {
    if (const std::string cause = mismatch(first.report, shard.report); !cause.empty()) {
      throw InputError(
          fmt::format("{}: not a shard of the same run as {}: {}", shard.path, first.path, cause));
    }
  }
  for (std::int64_t due = 1; due <= std::max<std::int64_t>(count, std::ssize(shards)); ++due) {
    const std::int64_t index =
        due <= std::ssize(shards) ? shards[due - 1].report.selection.shard.index : count + 1;
    if (index > due) throw InputError(fmt::format("shard {}/{} is missing", due, count));
    if (index < due) {
      throw InputError(fmt::format("{}: shard {}/{} is repeated; {} is the same one",
                                   shards[due - 1].path, index, count, shards[due - 2].path));
    }
  }
}

template <typename Item>
void append_new(const std::vector<Item>& items, std::vector<Item>& to) {
  for (const Item& item : items) {
    if (std::ranges::count(to, item) == 0) to.push_back(item);
  }
}

void add_matrix(const Matrix& matrix, Matrix& to) {
  for (std::size_t feature = 0; feature < std::min(matrix.size(), to.size()); ++feature) {
    for (std::size_t value = 0; value < to[feature].size(); ++value) {
      to[feature][value] += matrix[feature][value];
    }
  }
}

void join_backend(const BackendReport& shard, BackendReport& whole) {
  if (whole.error.empty()) whole.error = shard.error;
  whole.counts += shard.counts;
  whole.own_cases.selected += shard.own_cases.selected;
  whole.own_cases.judged += shard.own_cases.judged;
  whole.cpu_deviations += shard.cpu_deviations;
  whole.accumulator_losses += shard.accumulator_losses;
  if (whole.cases && shard.cases) {
    whole.cases->passed.insert(shard.cases->passed.begin(), shard.cases->passed.end());
    whole.cases->excluded.insert(shard.cases->excluded.begin(), shard.cases->excluded.end());
  }
  // A shard whose backend did not start has none.
  for (std::size_t index = 0;
       index < std::min(whole.expectations.size(), shard.expectations.size()); ++index) {
    whole.expectations[index].excused += shard.expectations[index].excused;
    whole.expectations[index].passing += shard.expectations[index].passing;
  }
  append_new(shard.lost_coverage, whole.lost_coverage);
  whole.findings.insert(whole.findings.end(), shard.findings.begin(), shard.findings.end());
  for (const Finding& declined : shard.declined) join_declined(whole.declined, declined);
  whole.capabilities.insert(shard.capabilities.begin(), shard.capabilities.end());
  append_new(shard.stale, whole.stale);
  append_new(shard.notices, whole.notices);
  append_new(shard.lost_kernels, whole.lost_kernels);
  whole.disputed.insert(shard.disputed.begin(), shard.disputed.end());
  whole.execution.absorb(shard.execution);
  whole.waiting.absorb(shard.waiting);
  whole.calls += shard.calls;
  add_matrix(shard.matrix, whole.matrix);
  add_matrix(shard.new_matrix, whole.new_matrix);
}

}  // namespace

Report merge_shards(std::vector<ReportFile> shards) {
  std::ranges::stable_sort(
      shards, {}, [](const ReportFile& file) { return file.report.selection.shard.index; });
  require_one_run(shards);
  Report whole = shards.front().report;
  whole.selection.shard = {};
  whole.error.clear();
  for (const ReportFile& shard : shards) {
    // A shard that judged nothing is no error if the others did.
    if (!shard.report.complete && shard.report.verdict == Verdict::Error) {
      whole.error = fmt::format("{} is incomplete: {}", shard.path, shard.report.error);
    }
    if (const auto& left = shard.report.not_reached;
        left && whole.not_reached && &shard != shards.data()) {
      whole.not_reached->named_cases += left->named_cases;
      whole.not_reached->generated_cases += left->generated_cases;
      whole.not_reached->shrinks += left->shrinks;
    }
    whole.complete = whole.complete && shard.report.complete;
    for (std::size_t index = 0; &shard != shards.data() && index < whole.backends.size(); ++index) {
      join_backend(shard.report.backends[index], whole.backends[index]);
    }
  }
  for (BackendReport& backend : whole.backends) {
    fold_findings(backend.findings);
    std::ranges::for_each(backend.findings, &Finding::sum_up_repeats);
    add_fallback_rules(backend);
  }
  conclude(whole);
  return whole;
}

}  // namespace bagcheck
