#pragma once

#include <string>
#include <vector>

#include "results/report.hpp"

namespace bagcheck {

struct ReportFile {
  std::string path;
  Report report;
};

/// Joins the shards of one run. Throws InputError if one is missing, repeated or from another run.
Report merge_shards(std::vector<ReportFile> shards);

}  // namespace bagcheck
