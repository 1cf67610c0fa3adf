#include "engine/installation.hpp"

#include <cstdlib>

#include "model/files.hpp"
#include "model/names.hpp"

namespace bagcheck {
namespace {

namespace fs = std::filesystem;

std::string environment_python(const fs::path& bin, const fs::path& libexec) {
  if (const char* named = std::getenv("BAGCHECK_PYTHON"); named != nullptr && *named != '\0')
    return named;
  // Installed into a virtual or conda environment.
  const bool in_environment =
      fs::exists(bin / "../pyvenv.cfg") || fs::exists(bin / "../conda-meta");
  if (in_environment && fs::exists(bin / "python")) return (bin / "python").string();
  // A build tree records the interpreter that goes with its libtorch.
  if (const fs::path record = libexec / "python-path"; fs::exists(record)) {
    const std::string path(trimmed(read_file(record, 1 << 16)));
    if (fs::exists(path)) return path;
  }
  return "python3";
}

}  // namespace

Installation Installation::around(const fs::path& bin) {
  const fs::path libexec = (bin / "../libexec/bagcheck").lexically_normal();
  return {libexec, environment_python(bin, libexec)};
}

Installation Installation::of_this_program() {
  return around(fs::read_symlink("/proc/self/exe").parent_path());
}

std::string_view bagcheck_version() { return BAGCHECK_VERSION; }

}  // namespace bagcheck
