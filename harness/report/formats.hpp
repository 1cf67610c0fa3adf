#pragma once

#include <string>

#include "results/report.hpp"

// The report files other than JSON. Each escapes all text that comes from a backend or a user.
namespace bagcheck {

/// One test suite for each backend, and one more with an error if the verdict is "error".
std::string junit_report(const Report& report);

/// For the summary of a CI job.
std::string markdown_report(const Report& report);

/// One self-contained page, readable without JavaScript.
std::string html_report(const Report& report);

}  // namespace bagcheck
