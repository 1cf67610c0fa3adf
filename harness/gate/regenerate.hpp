#pragma once

#include <optional>
#include <vector>

#include <functional>
#include <span>
#include "results/report.hpp"

// A report holds only the keys of its cases. These generate the cases again; they need no torch.
namespace bagcheck {

/// Where the cases of a run come from, beside the named ones that are built in.
struct CaseOrigins {
  std::vector<Selection> selections;
  std::vector<Case> listed{};
};

/// Visits those of the wanted cases that are found. Another release's seed may give other cases.
void recall(const CaseOrigins& origins, CaseKeys wanted,
            const std::function<void(CaseKey, const Case&)>& visit);

}  // namespace bagcheck
