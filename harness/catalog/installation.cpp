#include "catalog/installation.hpp"

#include <cstdlib>

#include "support/files.hpp"
#include "support/names.hpp"
#include "support/platform.hpp"

namespace bagcheck {
namespace {

namespace fs = std::filesystem;

/// The path that the build wrote into this file, if it did.
std::optional<std::string> recorded_path(const fs::path& record) {
  if (!fs::exists(record)) return std::nullopt;
  return std::string(trimmed(read_file(record, 1 << 16)));
}

/// A record may come from another machine, and name a folder that this user cannot enter.
bool is_reachable(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string environment_python(const fs::path& bin, const fs::path& libexec) {
  if (const char* named = std::getenv("BAGCHECK_PYTHON"); named != nullptr && *named != '\0') {
    return named;
  }
  // Installed into a virtual or conda environment.
  const bool in_environment =
      fs::exists(bin / "../pyvenv.cfg") || fs::exists(bin / "../conda-meta");
  if (in_environment && fs::exists(bin / "python")) return (bin / "python").string();
  // A build tree records the interpreter that goes with its libtorch.
  const auto recorded = recorded_path(libexec / "python-path");
  return recorded && is_reachable(*recorded) ? *recorded : "python3";
}

}  // namespace

Installation Installation::around(const fs::path& bin) {
  const fs::path libexec = (bin / "../libexec/bagcheck").lexically_normal();
  return {libexec, environment_python(bin, libexec)};
}

Installation Installation::of_this_program() {
  return around(platform::program_path().parent_path());
}

bool Installation::has_native_runner() const {
  const auto libtorch = recorded_path(libexec / "libtorch-path");
  return fs::exists(native_runner()) && (!libtorch || is_reachable(*libtorch));
}

std::string_view bagcheck_version() { return BAGCHECK_VERSION; }

}  // namespace bagcheck
