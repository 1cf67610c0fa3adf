#pragma once

#include "report/markup.hpp"
#include "results/report.hpp"

namespace bagcheck::html {

enum class FeatureSet { Main, Other };

/// A table of features against backends.
Markup feature_matrix(const Report& report, FeatureSet set);

}  // namespace bagcheck::html
