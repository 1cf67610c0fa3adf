#pragma once

#include <filesystem>
#include <string>

#include "core/case.hpp"
#include "results/report.hpp"

namespace bagcheck {

enum class Language { Python, Cpp };

struct Reproducer {
  std::string text;
  /// For a case with tensor files, what the text would otherwise hold. The program reads it from
  /// that path, which is beside those files.
  std::string values;
  std::filesystem::path values_path;
};

/// A program that needs only torch and the backend. It ends in PyTorch's own error if the call
/// raises, fails if a result is wrong, and exits 0 if the backend is right.
Reproducer reproducer(const Case& test_case, const Launch& launch, const Capabilities& capabilities,
                      Language language);

/// The backend's capabilities that affect its checks, as the report records them.
Capabilities capabilities_judged_by(const BackendReport& backend);

}  // namespace bagcheck
