#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "golden/snapshot.hpp"
#include "judge/compare.hpp"
#include "results/report.hpp"

// Golden files: cases with one backend's results. docs/formats.md describes the format.
namespace bagcheck::golden {

/// What a backend's profile declares about the results that it gives.
struct Traits {
  SparseGradient sparse_gradient = SparseGradient::Sparse;
  ValueAccess access = ValueAccess::Available;
};

struct GoldenCase {
  /// The case's name, or else a digest of it.
  std::string id;
  Case test_case;
  Snapshot snapshot;
  /// How the oracle found it wrong when it was recorded.
  Failure failure{};
  /// It came out the same when it was repeated.
  bool stable = true;
  /// The part of `failure` that did not come in every run.
  Failure flaky{};
  /// Of the values in each of the case's `tensor_files`.
  std::vector<std::string> file_digests{};
};

/// Files of release 0.1.0 have none, and their cases have no `failure` either.
struct Provenance {
  /// The flags of `golden record` that chose the cases.
  std::vector<std::string> flags;
  /// The ids of the expectations that applied.
  std::vector<std::string> expectations;
};

struct File {
  /// Of the bagcheck that recorded it.
  std::string version;
  std::uint64_t seed = 0;
  std::string backend;
  Environment environment;
  Traits traits;
  /// In the order in which they ran.
  std::vector<GoldenCase> cases;
  std::optional<Provenance> provenance{};

  /// "cpu, torch 2.4.1"
  std::string origin() const;
};

/// Tensor files are named as a golden file at `destination` has them.
Json file_to_json(const File& file, const std::filesystem::path& destination = "golden.json");

/// Throws InputError for a file that is malformed, newer than this release or edited.
File read_golden(const JsonNode& node);
File load_golden(const std::filesystem::path& path);

std::vector<std::string> file_digests_of(const Case& test_case);

/// Of all in a file but "checksum" and "$schema". Neither layout, nor the order of keys, nor the
/// spelling of numbers changes it.
std::uint64_t checksum_of(const Json& file);

}  // namespace bagcheck::golden
