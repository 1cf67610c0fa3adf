#include "report/html/finding_card.hpp"

#include "core/values_json.hpp"
#include "ops/cost.hpp"
#include "report/reproducer.hpp"
#include "report/side_by_side.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace bagcheck::html {
namespace {

Markup copyable(std::string_view kind, std::string_view text) {
  return markup(
      R"(<div class="code"><pre class="{}">{}</pre><button type="button" hidden>Copy</button></div>)",
      kind, text);
}

Markup tensor_figure(const TensorEvidence& tensor) {
  const auto text_of = [&](const std::optional<double>& value) {
    return value ? value_text(*value, tensor.dtype) : "–";
  };
  const Markup rows = markup_of_each(tensor.elements, [&](const ElementEvidence& element) {
    const Markup actual = markup("{}", text_of(element.actual));
    return markup("<tr{}><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                  only_if(element.differs, {R"( class="differs")"}), shape_text(element.index),
                  oracle_text(element, tensor.dtype), text_of(element.cpu),
                  element.differs ? markup("<mark>{}</mark>", actual) : actual);
  });
  const std::int64_t size = element_count(tensor.shape);
  const std::int64_t shown = std::ssize(tensor.elements);
  return markup(
      R"(<figure class="scroll"><figcaption><code>{}</code> {} {}{}{}</figcaption><table class="values">
{}{}</table></figure>
)",
      tensor.label, name_of(tensor.dtype), shape_text(tensor.shape),
      only_if(tensor.differing > 0, markup(", {} of {} wrong", tensor.differing, size)),
      only_if(shown < size, markup(", {} shown", shown)),
      only_if(shown > 0,
              {"<tr><th>element</th><th>expected</th><th>CPU</th><th>actual</th></tr>\n"}),
      rows);
}

Markup evidence_of(const Evidence& evidence) {
  Markup shown;
  if (evidence.actual != evidence.expected || evidence.actual != evidence.cpu) {
    shown += markup(
        "<dl><dt>expected</dt><dd>{}</dd><dt>CPU</dt><dd>{}</dd><dt>actual</dt><dd>{}</dd></dl>\n",
        evidence.expected, evidence.cpu, evidence.actual);
  }
  if (has_more_of_error(evidence, evidence.actual))
    shown += markup("<pre>{}</pre>\n", evidence.error);
  shown += markup_if_any("<dl><dt>ATen ops</dt><dd>{}</dd></dl>\n", operators_line(evidence));
  return shown += markup("<div class=\"tensors\">\n{}</div>\n",
                         markup_of_each(evidence.tensors, tensor_figure));
}

Markup program_of(const BackendReport& backend, const Finding& finding) {
  // With more, the page would get slow.
  constexpr std::int64_t kMostElements = 5000;
  const Case& example = finding.example;
  // A reproducer checks results, and those of a fallback or a slow case are right.
  if (finding.symptom.kind == Kind::Fallback || finding.slowdown) return {};
  if (has_tensor_files(example) ||
      std::max(element_count(example), cost_of(example).largest_result) > kMostElements)
    return {
        "<p class=\"quiet\">For a program, add <code>--emit python</code> to the command.</p>\n"};
  const Reproducer program =
      reproducer(example, backend.launch, capabilities_judged_by(backend), Language::Python);
  return markup("<details><summary>Python reproducer</summary>{}</details>\n",
                copyable("program", program.text));
}

}  // namespace

Markup finding_card(const BackendReport& backend, std::size_t index, const Finding& finding) {
  Markup body = markup("<p class=\"detail\">{}</p>\n", finding.detail);
  if (finding.expected) {
    // Any other scheme could run a script.
    const bool is_web_link =
        finding.link.starts_with("https://") || finding.link.starts_with("http://");
    body += markup("<p class=\"reason\">{} {}</p>\n", finding.reason,
                   is_web_link ? markup(R"(<a href="{0}" rel="noreferrer">{0}</a>)", finding.link)
                               : markup("{}", finding.link));
  }
  body += evidence_of(finding.evidence);
  body += markup("{}\n", copyable("command", finding.repro));
  if (!finding.accept.empty())
    body += markup("<p>To accept it, record again:</p>\n{}\n", copyable("command", finding.accept));
  body += program_of(backend, finding);
  body += markup_if_any(
      "<details><summary>The runner's last output</summary><pre>{}</pre></details>\n", finding.log);
  return markup(R"(<details class="finding" data-backend="{0}" data-kind="{1}" data-known="{2}"{3}>
<summary><span class="badge {4}">{4}</span> <span class="title"><b>{5}</b> {6}</span> <small>{7}</small></summary>
<div class="body">{8}<p class="id">{9}</p></div></details>
)",
                index, name_of(finding.symptom.kind), !blocks(finding),
                blocks(finding) ? " open" : "", status_of(finding), backend.name, finding.summary(),
                counted(finding.count, "case"), body, finding.id);
}

}  // namespace bagcheck::html
