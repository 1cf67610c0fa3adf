#pragma once

#include "report/template.hpp"
#include "results/report.hpp"

// What the HTML, Markdown and JUnit templates have in common.
namespace bagcheck {

/// Its backends have no findings yet, as each format picks and orders its own.
Json report_data(const Report& report);

Json finding_data(const BackendReport& backend, const Finding& finding);

/// For the content of an HTML or XML element, or for a quoted attribute.
std::string xml_escaped(std::string_view text);

}  // namespace bagcheck
