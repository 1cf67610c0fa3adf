#pragma once

#include "report/template.hpp"
#include "results/report.hpp"

namespace bagcheck::html {

enum class FeatureSet { Main, Other };

/// The data of matrix.html.tmpl, a table of features against backends.
Json matrix_data(const Report& report, FeatureSet set);

}  // namespace bagcheck::html
