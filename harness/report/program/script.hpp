#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/oracle_result.hpp"
#include "profile/profile.hpp"
#include "report/reproducer.hpp"

// What a standalone program does, in any language.
namespace bagcheck::program {

/// A part of the `check` function. A program gets only those that its case calls for.
enum class Need {
  Always,
  MissingGradient,
  Sparse,
  StrictlySparse,
  SkippedRows,
  SkippedSparseRows,
  SignedZeros,
  Pools,
  NoValues
};

struct Piece {
  Need need;
  std::string_view text;
};

struct Variable {
  std::string name;
  Tensor tensor;
  /// Rows of zeros that come before the tensor's own.
  std::int64_t skipped_rows = 0;

  bool is_view() const { return tensor.view() != contiguous_view(tensor.shape()); }
  Shape full_shape() const;
};

struct Step {
  /// With its indices past the skipped rows.
  Case call;
  Validity validity;
  std::vector<Variable> variables;
  int backward_passes = 0;
};

struct Check {
  OracleTensor expected;
  std::int64_t skipped_rows = 0;

  bool signed_zeros() const;
  /// The table's dtype if that holds the expected values, as it reads best.
  DType literal_dtype() const;
  /// One number if all elements have the same tolerance, and empty if that is 0.
  std::string slack_literal(Language language) const;
};

struct Script {
  Script(const Case& test_case, const Launch& launch, const Capabilities& capabilities);

  /// The text of the pieces that are needed.
  std::string assemble(std::span<const Piece> pieces) const;
  bool needs(Need need) const { return needed.contains(need); }

  Launch launch;
  std::vector<Step> earlier;
  Step step;
  /// The output's comes first.
  std::vector<Check> checks;
  /// The variables that are compared with a copy from before the call.
  std::vector<std::string> untouched;
  std::set<Need> needed = {Need::Always};
};

/// The variable that holds the whole storage of a view.
inline std::string storage_name(std::string_view name) { return std::string(name) + "_storage"; }

inline std::string device_type(const Launch& launch) {
  return launch.device.substr(0, launch.device.find(':'));
}

/// A shell command that starts the program with what it cannot set up by itself.
std::string start_command(const Launch& launch, std::string_view program);

std::string python_program(const Script& script);
std::string cpp_program(const Script& script);

}  // namespace bagcheck::program
