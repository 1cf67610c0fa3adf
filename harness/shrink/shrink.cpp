#include "shrink/shrink.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "core/case_key.hpp"
#include "ops/cost.hpp"
#include "ops/registry.hpp"
#include "shrink/edits.hpp"

namespace bagcheck {
namespace {

using EditsOf = Edits (*)(const Case&);

Edits plainer_options(const Case& test_case) { return option_edits(test_case).plainer; }

template <EditsOf... kParts>
Edits in_turn(const Case& test_case) {
  Edits edits;
  (std::ranges::move(kParts(test_case), std::back_inserter(edits)), ...);
  return edits;
}

Edits plain_values(const Case& /*test_case*/) { return {make_values_plain}; }

class Descent {
 public:
  Descent(const Case& start, std::function<bool(const Case&)> fails, std::int64_t budget,
          std::function<bool()> give_up)
      : editor_(start), fails_(std::move(fails)), budget_(budget), give_up_(std::move(give_up)) {}

  const Case& smallest() const { return editor_.original(); }
  bool must_stop() const { return budget_ <= 0 || give_up_(); }

  /// Whether the edit gives a simpler case that fails too.
  bool attempt(const Edit& edit) {
    // However slow a case is, some attempts fit into the default budget.
    constexpr std::int64_t kCostliestAttempt = 100;
    std::optional<Case> candidate = editor_.simplified(edit);
    if (!candidate || !tried_.insert(key_of(*candidate)).second) {
      budget_ -= cost_of(smallest()).is_slow() ? 2 : 0;
      return false;
    }
    budget_ -= std::min(cost_of(*candidate).runs(), kCostliestAttempt);
    if (!fails_(*candidate)) return false;
    editor_ = Editor(*std::move(candidate));
    return true;
  }

  /// Goes round and round the edits. True once a whole round has found nothing.
  bool run(EditsOf edits_of) {
    Edits edits = edits_of(smallest());
    for (std::size_t next = 0, misses = 0; misses < edits.size();) {
      if (must_stop()) return false;
      next %= edits.size();
      if (attempt(edits[next])) {
        edits = edits_of(smallest());
        misses = 0;
      } else {
        ++next;
        ++misses;
      }
    }
    return true;
  }

 private:
  Editor editor_;
  std::function<bool(const Case&)> fails_;
  std::int64_t budget_;
  std::function<bool()> give_up_;
  std::unordered_set<CaseKey> tried_;
};

/// One edit that does all that these can do.
template <EditsOf... kParts>
void leap(Case& test_case) {
  Descent descent(test_case, [](const Case&) { return true; }, 1000, [] { return false; });
  descent.run(in_turn<kParts...>);
  test_case = descent.smallest();
}

}  // namespace

Editor::Editor(Case original)
    : original_(std::move(original)), validity_(operator_of(original_).validity(original_)) {}

std::optional<Case> Editor::edited(const Edit& edit) const {
  const OperatorSpec& op = operator_of(original_);
  Case other = original_;
  try {
    edit(other);
    fit_groups(other);
    if (other == original_ || !is_well_formed(other)) return std::nullopt;
    if (!op.validity(other).is_same_kind_as(validity_)) return std::nullopt;
  } catch (const GrowsTooLarge&) {
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw EditError(fmt::format("an edit of {} has thrown: {}", op.signature.name, error.what()));
  }
  other.name = other.source = other.note = "";
  other.after.clear();
  return other;
}

std::optional<Case> Editor::simplified(const Edit& edit) {
  std::optional<Case> other = edited(edit);
  if (other && !complexity_) complexity_ = complexity_of(original_);
  return other && complexity_of(*other) < *complexity_ ? other : std::nullopt;
}

Edits simplifications(const Case& test_case) {
  // On a costly case, each option that is tried before the cuts takes a lot of the budget.
  return cost_of(test_case).runs() > 1
             ? in_turn<size_edits, plain_values, plainer_options, value_edits>(test_case)
             : in_turn<plain_values, plainer_options, size_edits, value_edits>(test_case);
}

Shrunk shrink(const Case& start, const std::function<bool(const Case&)>& fails, std::int64_t budget,
              const std::function<bool()>& give_up) {
  Descent descent(start, fails, budget, give_up);
  // Most faults need no size or no option, and a backend that compiles has few attempts.
  for (const auto edit : {leap<size_edits, plain_values, plainer_options, value_edits>,
                          leap<size_edits, plain_values, value_edits>, leap<plainer_options>}) {
    if (!descent.must_stop() && !cost_of(descent.smallest()).is_slow()) descent.attempt(edit);
  }
  const bool is_minimal = descent.run(simplifications);
  return {descent.smallest(), is_minimal};
}

}  // namespace bagcheck
