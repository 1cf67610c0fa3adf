#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/installation.hpp"
#include "model/profile.hpp"

// Finds profiles, expectations and named cases: built in, or in the user's files.
namespace bagcheck {

std::vector<std::string> builtin_backends();

/// `selector` is the name of a built-in backend or the path of a profile. `python`, if not empty,
/// is the interpreter for a profile that neither names one nor needs the native runner.
Profile load_profile(const std::string& selector, const std::string& python,
                     const Installation& installation);

/// The known deviations of PyTorch's CPU kernels, of all versions.
const std::vector<Expectation>& cpu_deviations();

std::vector<Expectation> load_expectations(const std::filesystem::path& path);

/// The built-in ones, then the JSON files below each of these folders.
std::vector<Case> named_cases(const std::vector<std::filesystem::path>& folders);

Case load_case(const std::filesystem::path& path);

}  // namespace bagcheck
