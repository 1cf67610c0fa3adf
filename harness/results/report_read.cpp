#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>

#include "core/tensor_json.hpp"
#include "query/condition_json.hpp"
#include "results/report.hpp"

namespace bagcheck {
namespace {

Counts read_counts(const JsonNode& node) {
  node.allow_keys({"total", "passed", "failed", "expected", "unsupported", "unspecified"});
  Counts counts;
  for (std::size_t grade = 0; grade < counts.by_grade.size(); ++grade) {
    counts.by_grade.at(grade) = node.at(name_of(static_cast<Grade>(grade))).count();
  }
  if (counts.total() != node.at("total").count()) {
    node.fail("the five counts do not add up to the total");
  }
  return counts;
}

Matrix read_matrix(const JsonNode& node) {
  Matrix matrix = empty_matrix();
  for (const auto& [name, row] : node.members()) {
    const FeatureSpec& spec = read_feature_name(name, node);
    for (const auto& [value, cell] : row.members()) {
      const auto index = find_name(value, spec.values);
      if (!index) row.fail(unknown_name(spec.name, value, spec.values));
      Counts& counts = matrix.at(static_cast<std::size_t>(spec.feature))[*index];
      for (std::size_t grade = 0; grade < counts.by_grade.size(); ++grade) {
        counts.by_grade.at(grade) = cell.item(grade).count();
      }
      counts.fallback = cell.item(counts.by_grade.size()).count();
    }
  }
  return matrix;
}

std::set<Cell> read_cells(const JsonNode& pass, std::string_view key) {
  const std::string text = pass.string_or_empty(key);
  std::set<Cell> cells;
  for (std::size_t at = 0; at < text.size(); at += kCellFeatures.size() + 1) {
    const std::string_view digits = std::string_view(text).substr(at, kCellFeatures.size());
    Cell cell = 0;
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), cell, 16);
    if (std::cmp_not_equal(parsed.ptr - digits.data(), kCellFeatures.size()) ||
        !features_of_cell(cell)) {
      pass.at(key).fail(fmt::format("no cell starts at character {}", at));
    }
    cells.insert(cell);
  }
  return cells;
}

PassExecution read_pass(const JsonNode& node) {
  node.allow_keys({"native", "fallback", "unknown", "native_cells", "fallback_cells"});
  return {{node.at("unknown").count(), node.at("native").count(), node.at("fallback").count()},
          read_cells(node, "native_cells"),
          read_cells(node, "fallback_cells")};
}

FallbackRule read_rule(const JsonNode& node) {
  node.allow_keys({"op", "phase", "when", "always", "summary"});
  return {node.at("op").string(), node.at("phase").choice<Phase>("phase"),
          read_condition(node.at("when")), node.at("always").boolean()};
}

StaleExpectation read_stale(const JsonNode& node) {
  node.allow_keys({"place", "reason", "shipped"});
  return {node.at("place").string(), node.at("reason").string(), node.at("shipped").boolean()};
}

ExpectationUse read_use(const JsonNode& node) {
  node.allow_keys({"id", "reason", "inherited", "excused", "passing"});
  return {node.at("id").string(), node.at("reason").string(), node.flag("inherited"),
          node.at("excused").count(), node.at("passing").count()};
}

ProfileSummary read_profile_summary(const JsonNode& node) {
  node.allow_keys({"digest", "cases", "size", "missing_operators"});
  ProfileSummary profile{node.at("digest").string()};
  if (const auto cases = node.find("cases")) profile.cases = cases->count();
  if (const auto size = node.find("size")) profile.size = size->choice<Size>("size");
  profile.missing_operators = node.strings("missing_operators");
  return profile;
}

void require_findings_to_add_up(const JsonNode& node, const BackendReport& backend) {
  Counts found;
  for (const Finding& finding : backend.findings) {
    found[finding.expected ? Grade::Expected : Grade::Failed] += finding.count;
  }
  for (const Grade grade : {Grade::Failed, Grade::Expected}) {
    if (found[grade] != backend.counts[grade]) {
      node.fail(fmt::format("the findings account for {} {} cases, but the counts have {}",
                            found[grade], name_of(grade), backend.counts[grade]));
    }
  }
}

BackendReport read_backend(const JsonNode& node, const CaseReader& read_case) {
  node.allow_keys({"name",         "environment",    "error",
                   "counts",       "findings",       "stale",
                   "fixed",        "lost_kernels",   "notices",
                   "disputed",     "cpu_deviations", "selector",
                   "launch",       "fallback",       "execution",
                   "matrix",       "lost_coverage",  "accumulator_losses",
                   "expectations", "profile",        "cases"});
  BackendReport backend;
  backend.name = node.at("name").string();
  backend.selector = node.strings("selector");
  backend.launch = backend.portable_launch = read_launch(node.at("launch"));
  backend.environment = node.string_map("environment");
  backend.error = node.string_or_empty("error");
  backend.counts = read_counts(node.at("counts"));
  backend.cpu_deviations = node.at("cpu_deviations").count();
  for (const JsonNode& finding : node.at("findings").items()) {
    backend.findings.push_back(read_finding(finding, read_case));
  }
  require_findings_to_add_up(node, backend);
  backend.stale = node.list("stale", read_stale);
  backend.disputed = node.string_map("disputed");
  backend.notices = node.strings("notices");
  const JsonNode execution = node.at("execution");
  execution.allow_keys({"cases_with_fallback", "forward", "backward"});
  backend.counts.fallback = execution.at("cases_with_fallback").count();
  backend.execution = {read_pass(execution.at("forward")), read_pass(execution.at("backward"))};
  backend.fallback_rules = node.list("fallback", read_rule);
  backend.lost_kernels = node.list("lost_kernels", read_rule);
  backend.fixed = node.strings("fixed");
  backend.lost_coverage = node.strings("lost_coverage");
  if (const auto losses = node.find("accumulator_losses"))
    backend.accumulator_losses = losses->count();
  backend.expectations = node.list("expectations", read_use);
  if (const auto profile = node.find("profile")) backend.profile = read_profile_summary(*profile);
  if (const auto cases = node.find("cases")) {
    cases->allow_keys({"passed", "excluded"});
    backend.cases = {read_keys(*cases, "passed"), read_keys(*cases, "excluded")};
  }
  backend.matrix = read_matrix(node.at("matrix"));
  return backend;
}

Selection read_selection(const JsonNode& node, std::uint64_t seed) {
  node.allow_keys({"size", "source", "cases", "time", "only", "only_name", "shard"});
  Selection selection{seed};
  selection.size = node.at("size").choice<Size>("size");
  selection.source = node.at("source").choice<Source>("source");
  if (const auto cases = node.find("cases")) selection.cases = cases->integer(0);
  if (const auto seconds = node.find("time")) selection.seconds = seconds->number();
  if (const auto only = node.find("only")) selection.only = read_condition(*only);
  selection.only_name = node.string_or_empty("only_name");
  if (const auto shard = node.find("shard")) {
    shard->allow_keys({"index", "count"});
    selection.shard.count = shard->at("count").integer(1);
    selection.shard.index = shard->at("index").integer(1, selection.shard.count);
  }
  return selection;
}

Coverage read_coverage(const JsonNode& node) {
  const auto read_count = [](const JsonNode& count) {
    count.allow_keys({"valid", "covered"});
    return CoverageCount{count.at("valid").count(), count.at("covered").count()};
  };
  node.allow_keys({"pairs", "triples", "holes"});
  return {read_count(node.at("pairs")), read_count(node.at("triples")), node.strings("holes")};
}

void require_verdict_to_follow(const JsonNode& node, Report report) {
  const Verdict stated = report.verdict;
  conclude(report, Judging::Optional);
  if (report.verdict != stated) {
    node.fail(fmt::format(R"(it says "{}", but the rest of the report makes it "{}")",
                          name_of(stated), name_of(report.verdict)));
  }
}

}  // namespace

Report read_report(const JsonNode& node, const CaseReader& read_case) {
  node.check_schema();
  if (!node.find("backends") || !node.find("schema")) {
    node.fail(R"(this is no report: "schema" or "backends" is missing)");
  }
  node.allow_keys({"schema", "bagcheck", "seed", "verdict", "complete", "error", "strict",
                   "selection", "coverage", "backends"});
  require_fills_to_fit(node);
  Report report;
  report.version = node.at("bagcheck").string();
  report.selection = read_selection(node.at("selection"), node.at("seed").seed());
  report.strict = node.at("strict").boolean();
  report.verdict = node.at("verdict").choice<Verdict>("verdict");
  report.complete = node.at("complete").boolean();
  report.error = node.string_or_empty("error");
  if (const auto coverage = node.find("coverage")) report.coverage = read_coverage(*coverage);
  for (const JsonNode& backend : node.at("backends").items()) {
    report.backends.push_back(read_backend(backend, read_case));
  }
  require_verdict_to_follow(node.at("verdict"), report);
  return report;
}

}  // namespace bagcheck
