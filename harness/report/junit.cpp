#include <fmt/format.h>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include <sstream>

#include "report/digest.hpp"
#include "report/formats.hpp"
#include "report/side_by_side.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace junit {
namespace {

using Xml = boost::property_tree::ptree;

constexpr std::array<std::pair<const char*, const char*>, 3> kEndings = {
    {{"failure", "failures"}, {"error", "errors"}, {"skipped", "skipped"}}};

void set_attribute(Xml& element, const std::string& name, std::string_view value) {
  element.put("<xmlattr>." + name, printable(value));
}

void set_time(Xml& element, double seconds) {
  set_attribute(element, "time", fmt::format("{:.3f}", seconds));
}

void add_to(Xml& element, const std::string& counter, int count) {
  const std::string path = "<xmlattr>." + counter;
  element.put(path, element.get(path, 0) + count);
}

Xml& add_test(Xml& suite, std::string_view name) {
  Xml& test = suite.add("testcase", "");
  set_attribute(test, "classname", suite.get<std::string>("<xmlattr>.name"));
  set_attribute(test, "name", name);
  set_time(test, 0);
  return test;
}

Xml& add_ending(Xml& test, const char* tag, std::string_view message, std::string_view text) {
  Xml& ending = test.add(tag, printable(text));
  set_attribute(ending, "message", message);
  return ending;
}

void add_finding(Xml& suite, const Finding& finding) {
  Xml& test = add_test(suite, finding.id);
  if (!blocks(finding)) {
    add_ending(test, "skipped",
               finding.expected ? "expected: " + finding.reason : "the baseline has it too", "");
    return;
  }
  const std::string text = fmt::format(
      "{} ({})\n\n{}\n{}\n{}", finding.detail, counted(finding.count, "case"),
      side_by_side(finding.evidence, false), finding.repro,
      finding.accept.empty() ? "" : "To accept it, record again: " + finding.accept + "\n");
  set_attribute(add_ending(test, "failure", finding.summary(), text), "type",
                finding.fix ? "fixed" : name_of(finding.symptom.kind));
  if (!finding.log.empty()) test.add("system-err", printable(finding.log));
}

/// Cases run in batches and on all backends at once, so `seconds` is all that can be told.
Xml suite_of(const BackendReport& backend, double seconds) {
  Xml suite;
  set_attribute(suite, "name", backend.name);
  set_time(suite, seconds);
  for (const auto& [name, value] : backend.environment) {
    Xml& property = suite.add("properties.property", "");
    set_attribute(property, "name", name);
    set_attribute(property, "value", value);
  }
  // One test stands for all that passed: its name stays the same from run to run.
  if (const std::int64_t passed = backend.counts[Grade::Passed]; passed > 0) {
    Xml& test = add_test(suite, "conforming cases");
    set_time(test, seconds);
    std::string text = fmt::format("{} of {} passed", passed, backend.counts.total());
    for (const std::string& remark : remarks_on(backend)) text += "\n" + remark;
    test.add("system-out", printable(text));
  }
  for (const Finding& finding : backend.findings) add_finding(suite, finding);
  for (const Complaint& complaint : complaints_about(backend)) {
    set_attribute(add_ending(add_test(suite, complaint.text), "failure", complaint.text, ""),
                  "type", complaint.kind);
  }
  if (const std::int64_t unsupported = backend.counts[Grade::Unsupported]; unsupported > 0) {
    add_ending(add_test(suite, "unsupported cases"), "skipped",
               counted(unsupported, "case") + " did not run", "");
  }
  return suite;
}

void add_suite(Xml& suites, Xml suite) {
  for (Xml* element : {&suite, &suites}) {
    add_to(*element, "tests", static_cast<int>(suite.count("testcase")));
    for (const auto& [tag, counter] : kEndings) {
      int count = 0;
      for (const auto& [key, child] : suite) {
        count += key == "testcase" ? static_cast<int>(child.count(tag)) : 0;
      }
      add_to(*element, counter, count);
    }
  }
  suites.add_child("testsuite", suite);
}

}  // namespace
}  // namespace junit

std::string junit_report(const Report& report) {
  junit::Xml document;
  junit::Xml& suites = document.add("testsuites", "");
  junit::set_attribute(suites, "name", "bagcheck");
  junit::set_time(suites, report.seconds);
  for (const BackendReport& backend : report.backends) {
    junit::add_suite(
        suites,
        junit::suite_of(backend, report.seconds / static_cast<double>(report.backends.size())));
  }
  if (report.verdict == Verdict::Error) {
    junit::Xml suite;
    junit::set_attribute(suite, "name", "bagcheck");
    junit::set_time(suite, 0);
    std::string errors;
    for (const std::string& error : errors_of(report)) errors += error + "\n";
    junit::add_ending(junit::add_test(suite, "the run is carried out"), "error",
                      shortened(report.error, 400), errors);
    junit::add_suite(suites, suite);
  }
  std::ostringstream text;
  boost::property_tree::write_xml(
      text, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 2));
  return text.str();
}

}  // namespace bagcheck
