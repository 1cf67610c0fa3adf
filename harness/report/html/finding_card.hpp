#pragma once

#include "report/markup.hpp"
#include "results/report.hpp"

namespace bagcheck::html {

/// `index` is the backend's position in the report.
Markup finding_card(const BackendReport& backend, std::size_t index, const Finding& finding);

}  // namespace bagcheck::html
