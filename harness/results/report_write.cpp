#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "query/condition_json.hpp"
#include "results/report.hpp"

namespace bagcheck {
namespace {

Json counts_to_json(const Counts& counts) {
  Json json = {{"total", counts.total()}};
  for (std::size_t grade = 0; grade < counts.by_grade.size(); ++grade) {
    json[std::string(name_of(static_cast<Grade>(grade)))] = counts.by_grade.at(grade);
  }
  return json;
}

/// Each cell is a list, to keep it on one line: the five counts, then the fallbacks.
Json matrix_to_json(const Matrix& matrix) {
  Json json = Json::object();
  for (const FeatureSpec& spec : feature_specs()) {
    const std::vector<Counts>& row = matrix.at(static_cast<std::size_t>(spec.feature));
    for (std::size_t value = 0; value < row.size(); ++value) {
      if (row[value].total() == 0) continue;
      Json cell = row[value].by_grade;
      cell.push_back(row[value].fallback);
      json[std::string(spec.name)][std::string(spec.values[value])] = cell;
    }
  }
  return json;
}

Json pass_to_json(const PassExecution& pass) {
  const auto cells_text = [](const std::set<Cell>& cells) {
    std::string text;
    for (const Cell cell : cells) {
      text += fmt::format("{}{:0{}x}", text.empty() ? "" : " ", cell, kCellFeatures.size());
    }
    return text;
  };
  Json json = Json::object();
  for (const Execution execution : {Execution::Native, Execution::Fallback, Execution::Unknown}) {
    json[std::string(name_of(execution))] = pass.count(execution);
  }
  if (!pass.native.empty()) json["native_cells"] = cells_text(pass.native);
  if (!pass.fallback.empty()) json["fallback_cells"] = cells_text(pass.fallback);
  return json;
}

Json rules_to_json(const std::vector<FallbackRule>& rules) {
  Json json = Json::array();
  for (const FallbackRule& rule : rules) {
    json.push_back({{"op", rule.op},
                    {"phase", name_of(rule.phase)},
                    {"when", condition_to_json(rule.when)},
                    {"always", rule.always},
                    {"summary", rule.words()}});
  }
  return json;
}

Json profile_summary_to_json(const ProfileSummary& profile) {
  Json json = {{"digest", profile.digest}};
  if (profile.cases) json["cases"] = *profile.cases;
  if (profile.size) json["size"] = name_of(*profile.size);
  if (!profile.missing_operators.empty()) json["missing_operators"] = profile.missing_operators;
  return json;
}

Json use_to_json(const ExpectationUse& use) {
  Json json = {{"id", use.id}, {"reason", use.reason}};
  if (use.inherited) json["inherited"] = true;
  json["excused"] = use.excused;
  json["passing"] = use.passing;
  return json;
}

Json backend_to_json(const BackendReport& backend) {
  Json json = {{"name", backend.name}, {"environment", backend.environment}};
  if (!backend.error.empty()) json["error"] = backend.error;
  json["counts"] = counts_to_json(backend.counts);
  json["findings"] = Json::array();
  for (const Finding& finding : backend.findings) {
    json["findings"].push_back(finding_to_json(finding));
  }
  for (const StaleExpectation& entry : backend.stale) {
    json["stale"].push_back(
        {{"place", entry.place}, {"reason", entry.reason}, {"shipped", entry.shipped}});
  }
  if (!backend.fixed.empty()) json["fixed"] = backend.fixed;
  if (!backend.lost_kernels.empty()) json["lost_kernels"] = rules_to_json(backend.lost_kernels);
  if (!backend.lost_coverage.empty()) json["lost_coverage"] = backend.lost_coverage;
  if (!backend.notices.empty()) json["notices"] = backend.notices;
  if (!backend.disputed.empty()) json["disputed"] = backend.disputed;
  json["cpu_deviations"] = backend.cpu_deviations;
  if (backend.accumulator_losses > 0) json["accumulator_losses"] = backend.accumulator_losses;
  for (const ExpectationUse& use : backend.expectations) {
    json["expectations"].push_back(use_to_json(use));
  }
  if (backend.profile) json["profile"] = profile_summary_to_json(*backend.profile);
  json["selector"] = backend.selector;
  json["launch"] = launch_to_json(backend.portable_launch);
  json["fallback"] = rules_to_json(backend.fallback_rules);
  json["execution"] = {{"cases_with_fallback", backend.counts.fallback},
                       {"forward", pass_to_json(backend.execution.forward)},
                       {"backward", pass_to_json(backend.execution.backward)}};
  json["matrix"] = matrix_to_json(backend.matrix);
  if (const auto& cases = backend.cases) {
    json["cases"] = {{"passed", keys_text(cases->passed)},
                     {"excluded", keys_text(cases->excluded)}};
  }
  return json;
}

Json selection_to_json(const Selection& selection) {
  Json json = {{"size", name_of(selection.size)}, {"source", name_of(selection.source)}};
  if (selection.cases) json["cases"] = *selection.cases;
  if (selection.seconds) json["time"] = number_to_json(*selection.seconds);
  if (!selection.only.terms().empty()) json["only"] = condition_to_json(selection.only);
  if (!selection.only_name.empty()) json["only_name"] = selection.only_name;
  if (selection.shard.count > 1) {
    json["shard"] = {{"index", selection.shard.index}, {"count", selection.shard.count}};
  }
  return json;
}

Json coverage_to_json(const Coverage& coverage) {
  const auto count_to_json = [](const CoverageCount& count) {
    return Json{{"valid", count.valid}, {"covered", count.covered}};
  };
  return {{"pairs", count_to_json(coverage.pairs)},
          {"triples", count_to_json(coverage.triples)},
          {"holes", coverage.holes}};
}

}  // namespace

Json report_to_json(const Report& report) {
  Json json = {{"schema", kSchemaVersion},
               {"bagcheck", report.version},
               {"seed", report.selection.seed},
               {"verdict", name_of(report.verdict)},
               {"complete", report.complete}};
  if (!report.error.empty()) json["error"] = report.error;
  json["strict"] = report.strict;
  json["selection"] = selection_to_json(report.selection);
  if (report.coverage) json["coverage"] = coverage_to_json(*report.coverage);
  json["backends"] = Json::array();
  for (const BackendReport& backend : report.backends) {
    json["backends"].push_back(backend_to_json(backend));
  }
  return json;
}

}  // namespace bagcheck
