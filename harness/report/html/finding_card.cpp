#include <fmt/format.h>

#include <algorithm>

#include "core/values_json.hpp"
#include "ops/registry.hpp"
#include "report/digest.hpp"
#include "report/html/parts.hpp"
#include "report/reproducer.hpp"
#include "report/side_by_side.hpp"
#include "support/text.hpp"

namespace bagcheck::html {
namespace {

/// Of a case and of each result. Writing out more would slow and swell the page.
constexpr std::int64_t kMostElements = 5000;

std::string tensor_figure(const TensorEvidence& tensor) {
  const auto text_of = [&](const std::optional<double>& value) {
    return value ? value_text(*value, tensor.dtype) : "–";
  };
  const std::int64_t size = element_count(tensor.shape);
  std::string caption = fmt::format("{} {}", name_of(tensor.dtype), shape_text(tensor.shape));
  if (tensor.differing > 0) caption += fmt::format(", {} of {} wrong", tensor.differing, size);
  if (std::ssize(tensor.elements) < size) {
    caption += fmt::format(", {} shown", tensor.elements.size());
  }
  std::string rows;
  for (const ElementEvidence& element : tensor.elements) {
    const std::string actual = text_of(element.actual);
    rows += fmt::format("<tr{}><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                        element.differs ? R"( class="differs")" : "", shape_text(element.index),
                        expected_text(element, tensor.dtype), text_of(element.cpu),
                        element.differs ? "<mark>" + actual + "</mark>" : actual);
  }
  return fmt::format(
      R"(<figure class="scroll"><figcaption><code>{}</code> {}</figcaption><table class="values">)"
      "<tr><th>element</th><th>expected</th><th>CPU</th><th>actual</th></tr>\n{}</table></"
      "figure>\n",
      escaped(tensor.label), caption, rows);
}

std::string evidence_part(const Evidence& evidence) {
  std::string text;
  if (evidence.expected != evidence.actual || evidence.expected != evidence.cpu) {
    text = fmt::format(
        "<dl><dt>expected</dt><dd>{}</dd><dt>CPU</dt><dd>{}</dd><dt>actual</dt><dd>{}</dd></dl>\n",
        escaped(evidence.expected), escaped(evidence.cpu), escaped(evidence.actual));
  }
  if (has_more_of_error(evidence, evidence.actual))
    text += "<pre>" + escaped(evidence.error) + "</pre>\n";
  if (!evidence.operators.empty()) {
    text +=
        fmt::format("<dl><dt>ATen ops</dt><dd>{}</dd></dl>\n", escaped(operators_line(evidence)));
  }
  text += R"(<div class="tensors">)";
  for (const TensorEvidence& tensor : evidence.tensors) text += tensor_figure(tensor);
  return text + "</div>\n";
}

std::string copyable(std::string_view kind, std::string_view text) {
  return fmt::format(
      R"(<div class="code"><pre class="{}">{}</pre><button type="button" hidden>Copy</button></div>)",
      kind, escaped(text));
}

std::string folded(std::string_view title, std::string_view content) {
  return fmt::format("<details><summary>{}</summary>{}</details>\n", title, content);
}

std::string reason_part(const Finding& finding) {
  if (!finding.expected) return "";
  // Any other scheme could run a script.
  const bool is_web = finding.link.starts_with("https://") || finding.link.starts_with("http://");
  const std::string link = escaped(finding.link);
  return fmt::format(
      "<p class=\"reason\">{} {}</p>\n", escaped(finding.reason),
      is_web ? fmt::format(R"(<a href="{0}" rel="noreferrer">{0}</a>)", link) : link);
}

std::string accept_part(const Finding& finding) {
  if (finding.accept.empty()) return "";
  return "<p>To accept it, record again:</p>" + copyable("command", finding.accept);
}

std::string program_part(const BackendReport& backend, const Finding& finding) {
  // A program checks results, and those of a fallback are right.
  if (finding.symptom.kind == Kind::Fallback) return "";
  const Case& example = finding.example;
  if (std::max(element_count(example), operator_of(example).largest_result(example)) >
      kMostElements) {
    return "<p class=\"quiet\">For a program, add <code>--emit python</code> to the command.</p>";
  }
  return folded("Python reproducer",
                copyable("program", reproducer(example, backend.launch, demands_on(backend),
                                               Language::Python)));
}

}  // namespace

std::string finding_card(const BackendReport& backend, std::size_t index, const Finding& finding) {
  const std::string log = finding.log.empty() ? ""
                                              : folded("The runner's last output",
                                                       "<pre>" + escaped(finding.log) + "</pre>");
  return fmt::format(
      R"(<details class="finding" data-backend="{index}" data-kind="{kind}" data-known="{known}"{open}>
<summary><span class="badge {status}">{status}</span> <span class="title"><b>{backend}</b> {summary}</span> <small>{count}</small></summary>
<div class="body"><p class="detail">{detail}</p>
{reason}{evidence}{command}{program}{log}<p class="id">{id}</p></div></details>
)",
      fmt::arg("index", index), fmt::arg("kind", name_of(finding.symptom.kind)),
      fmt::arg("known", !blocks(finding)), fmt::arg("open", blocks(finding) ? " open" : ""),
      fmt::arg("status", status_of(finding)), fmt::arg("backend", escaped(backend.name)),
      fmt::arg("summary", escaped(finding.summary())),
      fmt::arg("count", counted(finding.count, "case")),
      fmt::arg("detail", escaped(finding.detail)), fmt::arg("reason", reason_part(finding)),
      fmt::arg("evidence", evidence_part(finding.evidence)),
      fmt::arg("command", copyable("command", finding.repro) + accept_part(finding)),
      fmt::arg("program", program_part(backend, finding)), fmt::arg("log", log),
      fmt::arg("id", escaped(finding.id)));
}

}  // namespace bagcheck::html
