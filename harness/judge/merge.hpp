#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"

namespace bagcheck {

struct ReportFile {
  std::string path;
  Report report;
};

/// Joins the shards of one run. Throws InputError if one is missing, repeated or from another run.
Report merge_shards(std::vector<ReportFile> shards);

/// Joins findings that have one cause: those with one id, and those that another's scope takes in.
/// The result does not depend on which was found first.
void fold_findings(std::vector<Finding>& findings);

}  // namespace bagcheck
