#include "report/template_data.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "report/wording.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

Json pair_data(const std::pair<const std::string, std::string>& pair) {
  return {{"name", pair.first}, {"value", pair.second}};
}

Json other_failure_data(const OtherFailure& failure) {
  return {{"kind", failure.kind}, {"text", failure.text}};
}

Json backend_data(const BackendReport& backend) {
  Json counts;
  for (const std::string_view grade : names_of<Grade>()) {
    counts.push_back({{"grade", grade}, {"count", backend.counts.by_grade.at(counts.size())}});
  }
  return {{"backend", backend.name},
          {"torch", torch_version_of(backend)},
          {"total", backend.counts.total()},
          {"counts", counts},
          {"other_failures", json_list(other_failures_of(backend), other_failure_data)},
          {"notes", notes_of(backend)},
          {"fallbacks", json_list(backend.fallback_rules, &FallbackRule::words)},
          {"environment", json_list(backend.environment, pair_data)},
          {"disputed", json_list(backend.disputed, pair_data)}};
}

}  // namespace

Json report_data(const Report& report) {
  return {{"verdict", name_of(report.verdict)},
          {"outcome", outcome_line(report)},
          {"run", run_line(report)},
          {"errors", errors_of(report)},
          {"coverage", report.coverage ? coverage_text(report) : ""},
          {"uncovered", report.coverage ? Json(report.coverage->holes) : Json()},
          {"backends", json_list(report.backends, backend_data)}};
}

Json finding_data(const BackendReport& backend, const Finding& finding) {
  return {{"backend", backend.name},
          {"id", finding.id},
          {"kind", name_of(finding.symptom.kind)},
          {"status", status_of(finding)},
          {"known", !blocks(finding)},
          {"new", finding.is_new.value_or(false)},
          {"fix", finding.fix},
          {"expected", finding.expected},
          {"reason", finding.reason},
          {"summary", finding.summary()},
          {"cases", counted(finding.count, "case")},
          {"detail", finding.detail},
          {"repro", finding.repro},
          {"accept", finding.accept},
          {"log", finding.log}};
}

std::string xml_escaped(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kEntities = {
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}}};
  std::string escaped = printable(text);
  for (const auto& [markup, entity] : kEntities) boost::replace_all(escaped, markup, entity);
  return escaped;
}

}  // namespace bagcheck
