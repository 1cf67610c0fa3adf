#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>

#include "ops/edit.hpp"
#include "ops/oracle_result.hpp"
#include "shrink/complexity.hpp"

namespace bagcheck {

/// An edit has thrown, which is a bug in bagcheck.
struct EditError : std::logic_error {
  using std::logic_error::logic_error;
};

/// Makes cases that test the same thing as one original: valid ones if it is valid, and else ones
/// that break the same rule.
class Editor {
 public:
  explicit Editor(Case original);

  const Case& original() const { return original_; }
  /// Null if the edit changes nothing, or gives no such case. Throws EditError.
  std::optional<Case> edited(const Edit& edit) const;
  /// The same, and null too unless the case is simpler.
  std::optional<Case> simplified(const Edit& edit);

 private:
  Case original_;
  Validity validity_;
  std::optional<Complexity> complexity_;
};

/// All the edits that may make the case simpler.
Edits simplifications(const Case& test_case);

struct Shrunk {
  Case smallest;
  /// Each of its simplifications was tried, and passes.
  bool is_minimal = false;
};

/// Simplifies the case for as long as it still fails. A call of `fails` takes from `budget` what
/// the case costs to run. It also ends once `give_up` says so.
Shrunk shrink(
    const Case& start, const std::function<bool(const Case&)>& fails, std::int64_t budget,
    const std::function<bool()>& give_up = [] { return false; });

}  // namespace bagcheck
