#pragma once

#include <string>
#include <string_view>

#include "results/report.hpp"

namespace bagcheck::html {

/// For an element's content or a quoted attribute. All text that is not ours goes through here.
std::string escaped(std::string_view text);

/// A table of features against backends.
std::string feature_matrix(const Report& report);

/// `index` is the backend's place in the report.
std::string finding_card(const BackendReport& backend, std::size_t index, const Finding& finding);

}  // namespace bagcheck::html
