#pragma once

#include <string>

#include "core/case.hpp"
#include "results/report.hpp"

namespace bagcheck {

enum class Language { Python, Cpp };

/// A program that needs only torch and the backend. It ends in PyTorch's own error if the call
/// raises, fails if a result is wrong, and exits 0 if the backend is right.
std::string reproducer(const Case& test_case, const Launch& launch,
                       const Capabilities& capabilities, Language language);

/// The backend's capabilities that affect its checks, as the report records them.
Capabilities capabilities_judged_by(const BackendReport& backend);

}  // namespace bagcheck
