#include <fmt/format.h>

#include <algorithm>

#include "report/formats.hpp"
#include "report/side_by_side.hpp"
#include "report/template_data.hpp"
#include "support/text.hpp"

namespace bagcheck {

std::string junit_report(const Report& report) {
  const int errors = report.verdict == Verdict::Error ? 1 : 0;
  Json data = report_data(report);
  data.update({{"time", fmt::format("{:.3f}", report.seconds)},
               {"error", shortened(report.error, 400)},
               {"error_count", errors}});
  std::map<std::string, std::int64_t> totals = {{"tests", errors}, {"failures", 0}};
  for (std::size_t index = 0; index < report.backends.size(); ++index) {
    const BackendReport& backend = report.backends[index];
    Json& suite = data["backends"][index];
    const std::int64_t passed = backend.counts[Grade::Passed];
    const std::int64_t unsupported = backend.counts[Grade::Unsupported];
    const std::int64_t blocking = std::ranges::count_if(backend.findings, blocks);
    const std::int64_t failures = blocking + std::ssize(suite["other_failures"]);
    const std::int64_t skipped =
        std::ssize(backend.findings) - blocking + (unsupported > 0 ? 1 : 0);
    // One test stands for all cases that passed, so that its name is the same in every run.
    suite["tests"] = failures + skipped + (passed > 0 ? 1 : 0);
    suite["failures"] = failures;
    suite["skipped"] = skipped;
    for (auto& [counter, total] : totals) total += suite[counter].get<std::int64_t>();
    suite["passed"] = passed;
    suite["unsupported"] = unsupported > 0 ? counted(unsupported, "case") : "";
    // The backends run at the same time, so each gets an equal share.
    suite["time"] =
        fmt::format("{:.3f}", report.seconds / static_cast<double>(report.backends.size()));
    suite["findings"] = json_list(backend.findings, [&](const Finding& finding) {
      Json test = finding_data(backend, finding);
      test["evidence"] = side_by_side(finding.evidence, false);
      return test;
    });
  }
  data.update(totals);
  return render("junit.xml", data, {xml_escaped});
}

}  // namespace bagcheck
