#pragma once

#include <string>

#include "results/report.hpp"

// The reports for people and their tools. Whatever a backend said stays text in each.
namespace bagcheck {

/// A suite for each backend. It has failures if a backend fails, and errors if the verdict is that.
std::string junit_report(const Report& report);

/// For the summary of a CI job.
std::string markdown_report(const Report& report);

/// One page that needs no other file, and no script to be read.
std::string html_report(const Report& report);

}  // namespace bagcheck
