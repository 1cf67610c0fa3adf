#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "catalog/installation.hpp"
#include "profile/profile.hpp"
#include "results/report.hpp"

// Finds profiles, expectations and named cases: built in, or in the user's files.
namespace bagcheck {

std::vector<std::string> builtin_backends();

/// Whether the selector of a backend names a Python file of kernels, and no profile.
inline bool is_entry_file(std::string_view selector) { return selector.ends_with(".py"); }

/// `selector` is the name of a built-in backend or the path of a profile. `python`, if not empty,
/// is the interpreter for a profile that neither names one nor needs the native runner.
Profile load_profile(const std::string& selector, const std::string& python,
                     const Installation& installation);

/// The profile itself, and the files that it names.
std::vector<std::filesystem::path> files_of(const Profile& profile);

/// Makes the selector and the launch of a report that was read from `report_path` hold on this
/// machine. Its profile is looked for where the run had it, and then beside the report.
void relocate(BackendReport& backend, const std::filesystem::path& report_path,
              const Installation& installation);

/// Whether `load_profile` would find it.
bool profile_exists(const std::string& selector);

/// The known deviations of PyTorch's CPU kernels, of all versions.
const std::vector<Expectation>& cpu_deviations();

std::vector<Expectation> load_expectations(const std::filesystem::path& path);

std::vector<Case> shipped_cases();

/// The JSON files below these folders, each once. Throws InputError for a folder without any.
std::vector<std::filesystem::path> case_files(const std::vector<std::filesystem::path>& folders);

/// A case without a name takes its file's.
std::vector<Case> load_cases(const std::vector<std::filesystem::path>& files);

}  // namespace bagcheck
