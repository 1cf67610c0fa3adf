#include <algorithm>
#include <set>

#include "core/values_json.hpp"
#include "ops/registry.hpp"
#include "report/formats.hpp"
#include "report/html/matrix.hpp"
#include "report/reproducer.hpp"
#include "report/side_by_side.hpp"
#include "report/template_data.hpp"
#include "report/wording.hpp"

namespace bagcheck {
namespace html {
namespace {

/// The page has no reproducer for a case or a result with more elements, as it would get slow.
constexpr std::int64_t kMostElements = 5000;

Json tensor_data(const TensorEvidence& tensor) {
  const auto text_of = [&](const std::optional<double>& value) {
    return value ? value_text(*value, tensor.dtype) : "–";
  };
  const auto element_data = [&](const ElementEvidence& element) -> Json {
    return {{"position", shape_text(element.index)},
            {"oracle", oracle_text(element, tensor.dtype)},
            {"cpu", text_of(element.cpu)},
            {"actual", text_of(element.actual)},
            {"differs", element.differs}};
  };
  const std::int64_t size = element_count(tensor.shape);
  return {{"label", tensor.label},
          {"dtype", name_of(tensor.dtype)},
          {"shape", shape_text(tensor.shape)},
          {"size", size},
          {"differing", tensor.differing},
          {"shown", tensor.elements.size()},
          {"truncated", std::ssize(tensor.elements) < size},
          {"elements", json_list(tensor.elements, element_data)}};
}

/// The data of finding.html.tmpl. `index` is the backend's position in the report.
Json card_data(const BackendReport& backend, std::size_t index, const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const Case& example = finding.example;
  // A reproducer checks results, and those of a fallback are right.
  const bool reproducible = finding.symptom.kind != Kind::Fallback;
  const bool too_large = has_tensor_files(example) ||
                         std::max(element_count(example),
                                  operator_of(example).largest_result(example)) > kMostElements;
  Json card = finding_data(backend, finding);
  card.update(
      {{"index", index},
       {"link", finding.link},
       // Any other scheme could run a script.
       {"is_web_link", finding.link.starts_with("https://") || finding.link.starts_with("http://")},
       {"oracle", evidence.expected},
       {"cpu", evidence.cpu},
       {"actual", evidence.actual},
       {"outcomes_differ", evidence.actual != evidence.expected || evidence.actual != evidence.cpu},
       {"error", has_more_of_error(evidence, evidence.actual) ? evidence.error : ""},
       {"operators", operators_line(evidence)},
       {"tensors", json_list(evidence.tensors, tensor_data)},
       {"too_large_for_program", reproducible && too_large},
       {"program", ""}});
  if (reproducible && !too_large) {
    card["program"] =
        reproducer(example, backend.launch, capabilities_judged_by(backend), Language::Python).text;
  }
  return card;
}

Json page_data(const Report& report) {
  Json page = report_data(report);
  std::vector<Json> cards;
  std::set<Kind> kinds;
  for (std::size_t index = 0; index < report.backends.size(); ++index) {
    const BackendReport& backend = report.backends[index];
    page["backends"][index]["index"] = index;
    for (const Finding& finding : backend.findings) {
      cards.push_back(card_data(backend, index, finding));
      kinds.insert(finding.symptom.kind);
    }
  }
  std::ranges::stable_partition(cards, [](const Json& card) { return card["known"] == false; });
  const auto has_baseline = [](const BackendReport& backend) {
    return !backend.new_matrix.empty();
  };
  page.update({{"findings", cards},
               {"has_baseline", std::ranges::any_of(report.backends, has_baseline)},
               {"kinds", json_list(kinds, name_of<Kind>)},
               {"main_features", matrix_data(report, FeatureSet::Main)},
               {"other_features", matrix_data(report, FeatureSet::Other)}});
  return page;
}

}  // namespace
}  // namespace html

std::string html_report(const Report& report) {
  const auto file = [](std::string_view name) { return std::string(template_file(name)); };
  return render("page.html", html::page_data(report), {xml_escaped, {{"file", file}}});
}

}  // namespace bagcheck
