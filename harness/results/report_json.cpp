#include <fmt/format.h>

#include <charconv>

#include "core/tensor_json.hpp"
#include "profile/json_notations.hpp"
#include "results/report.hpp"

namespace bagcheck {
namespace {

Matrix read_matrix(const JsonNode& node) {
  Matrix matrix = empty_matrix();
  for (const auto& [name, row] : node.members()) {
    const FeatureSpec& spec = read_feature_name(name, node);
    for (const auto& [value, cell] : row.members()) {
      const auto index = find_name(value, spec.values);
      if (!index) row.fail(unknown_name(spec.name, value, spec.values));
      Counts& counts = matrix.at(spec.position)[*index];
      for (std::size_t grade = 0; grade < counts.by_grade.size(); ++grade) {
        counts.by_grade.at(grade) = cell.item(grade).count();
      }
      counts.fallback = cell.item(counts.by_grade.size()).count();
    }
  }
  return matrix;
}

/// Each cell is a list, to keep it on one line: the five counts, then the fallbacks.
Json matrix_to_json(const Matrix& matrix) {
  Json json = Json::object();
  for (const FeatureSpec& spec : feature_specs()) {
    const std::vector<Counts>& row = matrix.at(spec.position);
    for (std::size_t value = 0; value < row.size(); ++value) {
      if (row[value].total() == 0) continue;
      Json cell = row[value].by_grade;
      cell.push_back(row[value].fallback);
      json[std::string(spec.name)][std::string(spec.values[value])] = cell;
    }
  }
  return json;
}

std::set<Cell> read_cells(const JsonNode& node) {
  const std::string text = node.string();
  std::set<Cell> cells;
  for (std::size_t at = 0; at < text.size(); at += kCellDigits + 1) {
    const std::string_view digits = std::string_view(text).substr(at, kCellDigits);
    Cell cell = 0;
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), cell, 16);
    if (std::cmp_not_equal(parsed.ptr - digits.data(), kCellDigits) || !features_of_cell(cell)) {
      node.fail(fmt::format("no cell starts at character {}", at));
    }
    cells.insert(cell);
  }
  return cells;
}

std::string cells_text(const std::set<Cell>& cells) {
  std::string text;
  for (const Cell cell : cells) {
    text += fmt::format("{}{:0{}x}", text.empty() ? "" : " ", cell, kCellDigits);
  }
  return text;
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

void require_consistent_verdict(const JsonNode& node, Report report) {
  const Verdict stated = report.verdict;
  conclude(report, Judging::Optional);
  if (report.verdict != stated) {
    node.fail(fmt::format(R"(it says "{}", but the rest of the report makes it "{}")",
                          name_of(stated), name_of(report.verdict)));
  }
}

}  // namespace

template <>
inline constexpr auto kJsonNotation<Matrix> = std::make_pair(read_matrix, matrix_to_json);

BOOST_DESCRIBE_STRUCT(CaseOutcomes, (), (passed, excluded))
BOOST_DESCRIBE_STRUCT(CoverageCount, (), (valid, covered))
BOOST_DESCRIBE_STRUCT(Coverage, (), (pairs, triples, holes))
BOOST_DESCRIBE_STRUCT(NotReached, (), (named_cases, generated_cases, witnesses, shrinks))
BOOST_DESCRIBE_STRUCT(OwnCases, (), (selected, judged))
BOOST_DESCRIBE_STRUCT(Shift, (), (ratio, low, high, trend))

void json_fields(JsonFields& json, Timing& timing) {
  json.required("name", timing.name);
  json.required("shape", timing.shape);
  json.optional("searched", timing.searched);
  json.required("phase", timing.phase);
  json.required("seconds", timing.seconds);
  json.optional("bytes_per_second", timing.bytes_per_second);
  json.optional("torch_ratio", timing.torch_ratio);
  json.optional("against", timing.against);
}

void json_fields(JsonFields& json, Timings& timings) {
  json.required("torch_device", timings.torch_device);
  json.optional("against", timings.against);
  json.required("passes", timings.passes);
}

void json_fields(JsonFields& json, StaleExpectation& entry) {
  json.required("place", entry.place);
  json.required("reason", entry.reason);
  json.required("shipped", entry.shipped);
  json.optional("id", entry.id);
}

void json_fields(JsonFields& json, Counts& counts) {
  json.derived("total", [&] { return counts.total(); });
  for (std::size_t grade = 0; grade < counts.by_grade.size(); ++grade) {
    json.required(names_of<Grade>()[grade], counts.by_grade.at(grade));
  }
  json.on_read([&](const JsonNode& node) {
    if (counts.total() != node.at("total").count()) {
      node.fail("the five counts do not add up to the total");
    }
  });
}

void json_fields(JsonFields& json, PassExecution& pass) {
  for (const Execution execution : {Execution::Native, Execution::Fallback, Execution::Unknown}) {
    json.required(name_of(execution), pass.counts.at(static_cast<std::size_t>(execution)));
  }
  json.optional("native_cells", pass.native, {read_cells, cells_text});
  json.optional("fallback_cells", pass.fallback, {read_cells, cells_text});
}

void json_fields(JsonFields& json, FallbackRule& rule) {
  json.required("op", rule.op);
  json.required("phase", rule.phase);
  json.required("when", rule.when);
  json.required("always", rule.always);
  json.optional("waits", rule.waits);
  json.derived("summary", [&] { return rule.words(); });
}

void json_fields(JsonFields& json, ExpectationUse& use) {
  json.required("id", use.id);
  json.required("reason", use.reason);
  json.optional("inherited", use.inherited);
  json.required("excused", use.excused);
  json.required("passing", use.passing);
}

void json_fields(JsonFields& json, ProfileSummary& profile) {
  json.required("digest", profile.digest);
  json.optional("cases", profile.cases);
  json.optional("size", profile.size);
  json.optional("missing_operators", profile.missing_operators);
  json.optional("excluded", profile.excluded);
}

void json_fields(JsonFields& json, BackendReport& backend) {
  json.required("name", backend.name);
  json.always_written("environment", backend.environment);
  json.optional("error", backend.error);
  json.required("counts", backend.counts);
  json.optional("calls", backend.calls);
  json.required("findings", backend.findings, {.read = read_list<Finding>});
  json.on_read([&](const JsonNode& node) { require_findings_to_add_up(node, backend); });
  json.written_if(backend.own_cases.selected > 0, "own_cases", backend.own_cases);
  json.optional("timings", backend.timings);
  json.optional("generated_cases", backend.generated_cases);
  json.optional("coverage", backend.coverage);
  json.optional("declined", backend.declined, {.read = read_list<Finding>});
  json.optional("capabilities", backend.capabilities);
  json.optional("stale", backend.stale);
  json.optional("fixed", backend.fixed);
  json.optional("lost_kernels", backend.lost_kernels);
  json.optional("new_waits", backend.new_waits);
  json.optional("lost_coverage", backend.lost_coverage);
  json.optional("notices", backend.notices);
  json.optional("disputed", backend.disputed);
  json.required("cpu_deviations", backend.cpu_deviations);
  json.optional("accumulator_losses", backend.accumulator_losses);
  json.optional("expectations", backend.expectations);
  json.optional("profile", backend.profile);
  json.always_written("selector", backend.selector);
  json.required("launch", backend.portable_launch);
  json.on_read([&](const JsonNode&) { backend.launch = backend.portable_launch; });
  json.always_written("fallback", backend.fallback_rules);
  json.object("execution", [&](JsonFields& execution) {
    execution.required("cases_with_fallback", backend.counts.fallback);
    execution.required("forward", backend.execution.forward);
    execution.required("backward", backend.execution.backward);
  });
  json.optional("waits", backend.wait_rules);
  json.object_if(backend.waiting.forward.counts != PassExecution().counts, "waiting",
                 [&](JsonFields& waiting) {
                   waiting.required("forward", backend.waiting.forward);
                   waiting.required("backward", backend.waiting.backward);
                 });
  json.required("matrix", backend.matrix);
  json.optional("new_matrix", backend.new_matrix);
  json.optional("cases", backend.cases);
}

void json_fields(JsonFields& json, Shard& shard) {
  // The count is written last, but limits the index.
  json.on_read([&](const JsonNode& node) { shard.count = node.at("count").integer(1); });
  json.required("index", shard.index,
                {.read = [&](const JsonNode& node) { return node.integer(1, shard.count); }});
  json.derived("count", [&] { return shard.count; });
}

void json_fields(JsonFields& json, Selection& selection) {
  json.required("size", selection.size);
  json.required("source", selection.source);
  json.optional("cases", selection.cases,
                {.read = [](const JsonNode& node) { return node.integer(0); }});
  json.optional("time", selection.seconds);
  json.optional("only", selection.only);
  json.optional("only_name", selection.only_name);
  json.optional("shard", selection.shard);
  json.optional("excluded", selection.excluded);
  json.optional("claimed_operators", selection.claimed_operators);
  json.written_if(selection.cases_per_shape > 1, "cases_per_shape", selection.cases_per_shape,
                  {.read = read_cases_per_shape});
}

void json_fields(JsonFields& json, Report& report) {
  json.on_read(require_fills_to_fit);
  json.derived("schema", [] { return kSchemaVersion; });
  json.required("bagcheck", report.version);
  json.required("seed", report.selection.seed);
  json.required("verdict", report.verdict);
  json.required("complete", report.complete);
  json.optional("error", report.error);
  json.required("strict", report.strict);
  json.required("selection", report.selection);
  json.optional("coverage", report.coverage);
  json.optional("not_reached", report.not_reached);
  json.required("backends", report.backends, {.read = read_list<BackendReport>});
}

Report read_report(const JsonNode& node) {
  node.check_schema();
  if (!node.find("backends") || !node.find("schema")) {
    node.fail(R"(this is no report: "schema" or "backends" is missing)");
  }
  auto report = read_as<Report>(node);
  // Reports of 0.2.0 have only what all of their backends exclude.
  for (BackendReport& backend : report.backends) {
    if (backend.profile && backend.profile->excluded.empty())
      backend.profile->excluded = report.selection.excluded;
  }
  require_consistent_verdict(node.at("verdict"), report);
  return report;
}

Json report_to_json(const Report& report) { return json_of(report); }

}  // namespace bagcheck
