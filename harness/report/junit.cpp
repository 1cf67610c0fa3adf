#include <algorithm>

#include "report/formats.hpp"
#include "report/markup.hpp"
#include "report/side_by_side.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace junit {
namespace {

struct Suite {
  std::string name;
  Markup content{};
  std::int64_t tests = 0;
  std::int64_t failures = 0;
  std::int64_t skipped = 0;

  void add(std::string_view test, const Markup& result, const std::string& seconds = "0.000") {
    ++tests;
    content += markup(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{}\">\n      {}\n    </testcase>\n",
        name, test, seconds, result);
  }
  void add_failure(std::string_view test, const Markup& result) {
    ++failures;
    add(test, result);
  }
  void add_skipped(std::string_view test, std::string_view why) {
    ++skipped;
    add(test, markup(R"(<skipped message="{}"/>)", why));
  }
  Markup element(const std::string& seconds, int errors = 0) const {
    return markup(
        "  <testsuite name=\"{}\" time=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
        "skipped=\"{}\">\n{}  </testsuite>\n",
        name, seconds, tests, failures, errors, skipped, content);
  }
};

Markup failure_of(const Finding& finding) {
  return markup("<failure message=\"{}\" type=\"{}\">{} ({})\n\n{}\n{}\n{}</failure>{}",
                finding.summary(), finding.fix ? "fixed" : name_of(finding.symptom.kind),
                finding.detail, counted(finding.count, "case"),
                side_by_side(finding.evidence, false), finding.repro,
                markup_if_any("To accept it, record again: {}\n", finding.accept),
                markup_if_any("\n      <system-err>{}</system-err>", finding.log));
}

Suite suite_of(const BackendReport& backend, const std::string& seconds) {
  Suite suite{backend.name};
  const Markup properties = markup_of_each(backend.environment, [](const auto& each) {
    return markup("      <property name=\"{}\" value=\"{}\"/>\n", each.first, each.second);
  });
  suite.content = only_if(!backend.environment.empty(),
                          markup("    <properties>\n{}    </properties>\n", properties));
  // One test stands for all cases that passed, so that its name is the same in every run.
  if (const std::int64_t passed = backend.counts[Grade::Passed]; passed > 0) {
    const Markup notes =
        markup_of_each(notes_of(backend), [](const auto& note) { return markup("\n{}", note); });
    suite.add(
        "conforming cases",
        markup("<system-out>{} of {} passed{}</system-out>", passed, backend.counts.total(), notes),
        seconds);
  }
  for (const Finding& finding : backend.findings) {
    if (blocks(finding)) {
      suite.add_failure(finding.id, failure_of(finding));
    } else {
      suite.add_skipped(
          finding.id, finding.expected ? "expected: " + finding.reason : "the baseline has it too");
    }
  }
  for (const auto& [kind, text] : other_failures_of(backend))
    suite.add_failure(text, markup(R"(<failure message="{}" type="{}"/>)", text, kind));
  if (const std::int64_t unsupported = backend.counts[Grade::Unsupported]; unsupported > 0)
    suite.add_skipped("unsupported cases", counted(unsupported, "case") + " did not run");
  return suite;
}

}  // namespace
}  // namespace junit

std::string junit_report(const Report& report) {
  const int errors = report.verdict == Verdict::Error ? 1 : 0;
  junit::Suite all{.tests = errors};
  for (const BackendReport& backend : report.backends) {
    // The backends run at the same time, so each gets an equal share.
    const std::string seconds =
        fmt::format("{:.3f}", report.seconds / static_cast<double>(report.backends.size()));
    const junit::Suite suite = junit::suite_of(backend, seconds);
    all.content += suite.element(seconds);
    all.tests += suite.tests;
    all.failures += suite.failures;
  }
  if (errors > 0) {
    junit::Suite own{"bagcheck"};
    const Markup causes =
        markup_of_each(errors_of(report), [](const auto& each) { return markup("{}\n", each); });
    own.add("the run is carried out",
            markup(R"(<error message="{}">{}</error>)", shortened(report.error, 400), causes));
    all.content += own.element("0.000", errors);
  }
  return markup(
             "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
             "<testsuites name=\"bagcheck\" time=\"{}\" tests=\"{}\" failures=\"{}\" "
             "errors=\"{}\">\n{}</testsuites>\n",
             fmt::format("{:.3f}", report.seconds), all.tests, all.failures, errors, all.content)
      .text;
}

}  // namespace bagcheck
