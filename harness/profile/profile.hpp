#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generate/size.hpp"
#include "numerics/accumulator.hpp"
#include "profile/expectation.hpp"

namespace bagcheck {

BOOST_DEFINE_ENUM_CLASS(SparseGradient, Sparse, Dense)

/// What a backend supports, and what is required of it.
struct Capabilities {
  /// Empty for all. It limits floating and integer dtypes separately, each only if it lists one.
  std::vector<DType> dtypes;
  std::vector<Condition> unsupported;
  /// The optional cases that this backend is required to run.
  std::vector<Condition> claims;
  std::vector<Condition> require_native;
  SparseGradient sparse_gradient = SparseGradient::Sparse;
  Accumulator accumulator = Accumulator::Default;
  /// An invalid call may be refused by an assertion that aborts the process.
  bool aborts_on_invalid = false;

  bool supports(const Case& test_case, const Features& features) const;
  /// `unsupported`, and the same for the dtypes that are left out.
  std::vector<Condition> exclusions() const;
};

/// What a report has in place of the value of each variable in `env`.
inline constexpr std::string_view kValueInProfile = "<in the profile>";

/// How a runner process is started.
struct Launch {
  RunnerKind runner = RunnerKind::Native;
  /// Empty for the interpreter of the environment.
  std::string python;
  std::string device = "cpu";
  std::vector<std::string> imports;
  std::string entry;
  std::string hooks;
  std::string plugin;
  std::vector<std::string> command;
  std::map<std::string, std::string> env;
  /// The profile's folder; Python modules are looked for there too.
  std::string folder;
  /// The backend of torch.compile for the transform; empty for aot_eager.
  std::string compiler;
  bool memory_guards = true;
  /// Their library; empty if they are off. It is not stored.
  std::string guard_library;
  /// Of the CPU reference, which is not searched for races.
  bool is_reference = false;
  /// The absolute path of the profile; empty for one that is built in. It is not stored.
  std::string profile_file;

  bool is_built_in() const { return profile_file.empty(); }
  /// With relative paths resolved against `profile_folder`.
  Launch resolved(const std::filesystem::path& profile_folder) const;
  bool operator==(const Launch&) const = default;
};

struct Profile {
  std::string name;
  /// The arguments that select this backend on a command line.
  std::vector<std::string> selector;
  Launch launch;
  /// False if the file leaves the choice of runner to what is installed.
  bool runner_named = false;
  Capabilities capabilities;
  std::vector<std::string> expectation_files;
  std::vector<Expectation> expectations;

  double timeout = 10;
  double startup_timeout = 120;
  std::int64_t shrink_attempts = 3000;
  /// Defaults for a run, which slow backends lower.
  std::optional<std::int64_t> cases;
  std::optional<Size> size;
  /// Above 1 for a backend that compiles each new shape.
  std::int64_t cases_per_shape = 1;
  /// The launch as reports store it: with no path of this machine, and relative to the file.
  Launch portable_launch;
  /// A digest of the file's content. Formatting and the note do not change it.
  std::string digest;
};

/// Paths are made relative to `folder`. The expectation files are named, not yet read.
Profile read_profile(const JsonNode& node, const std::filesystem::path& folder);

std::int64_t read_cases_per_shape(const JsonNode& node);

/// The part of a profile that says how to reach the device, as reports store it.
Json launch_to_json(const Launch& launch);
/// Paths are read as they are written.
void json_fields(JsonFields& json, Launch& launch);

/// Absolute paths become relative to `profile_folder`. Programs outside it keep only their names.
Launch without_absolute_paths(Launch launch, const std::filesystem::path& profile_folder);

}  // namespace bagcheck
