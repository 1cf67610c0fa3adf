#include "cli/overwrites.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/catalog.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/platform.hpp"

namespace bagcheck::cli {
namespace {

namespace fs = std::filesystem;

/// Terminals, pipes and /dev/null hold nothing that could be lost.
bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  if (one.empty() || other.empty() || fs::is_other(one, error)) return false;
  if (fs::exists(one, error)) return fs::equivalent(one, other, error);
  const fs::path place = fs::weakly_canonical(fs::absolute(one), error);
  return !error && place == fs::weakly_canonical(fs::absolute(other), error);
}

}  // namespace

Paths inputs_of(const std::vector<Profile>& profiles, Paths others) {
  for (const Profile& profile : profiles)
    std::ranges::move(files_of(profile), std::back_inserter(others));
  return others;
}

void check_outputs(const std::vector<OutputFile>& outputs, const Paths& inputs) {
  for (const OutputFile& output : outputs) {
    const auto refuse = [&](const std::string& cause) {
      throw InputError(fmt::format("{}: {}", output.path.string(), cause));
    };
    for (const fs::path& input : inputs) {
      if (is_same_file(output.path, input)) {
        refuse(fmt::format("{} cannot replace {}, which this command reads", output.flag,
                           input.string()));
      }
    }
    const bool replaces = !platform::descriptor_behind(output.path);
    for (const OutputFile& other : outputs) {
      if (&other != &output &&
          (other.path == output.path || (replaces && is_same_file(output.path, other.path)))) {
        refuse(fmt::format("named for two report formats, {} and {}", output.flag, other.flag));
      }
    }
    if (replaces &&
        (is_same_file(output.path, "/dev/stdout") || is_same_file(output.path, "/dev/stderr"))) {
      refuse(
          fmt::format("{} cannot replace the file that this command prints to; give it /dev/stdout",
                      output.flag));
    }
  }
  for (const OutputFile& output : outputs) require_writable(output.path);
}

}  // namespace bagcheck::cli
