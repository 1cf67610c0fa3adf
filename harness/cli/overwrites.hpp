#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace bagcheck::cli {

using Paths = std::vector<std::filesystem::path>;

struct OutputFile {
  std::string flag;
  std::filesystem::path path;
};

/// The profiles' files, after `others`.
Paths inputs_of(const std::vector<Profile>& profiles, Paths others);

/// Throws InputError if an output is one of the inputs or another output, under whatever name, and
/// RunError if one cannot be written.
void check_outputs(const std::vector<OutputFile>& outputs, const Paths& inputs);

}  // namespace bagcheck::cli
