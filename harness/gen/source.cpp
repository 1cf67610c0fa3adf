#include <fmt/format.h>
#include <bagcheck/detail/gen_library.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>

#include "gen/export_case.hpp"
#include "generate/draw.hpp"
#include "ops/registry.hpp"
#include "query/condition_json.hpp"
#include "shrink/shrink.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// Enough for a condition that one case in 4,000 meets.
constexpr int kMostAttempts = 50'000;

/// The cases of one operator that a property may get.
class FilteredCases {
 public:
  FilteredCases(const OperatorSpec& op, const std::string& condition)
      : op_(&op),
        text_(condition),
        condition_(condition.empty() ? Condition() : parse_filter(condition, "condition")),
        groups_(op.generator().random_cases(Size::All)) {}

  gen::detail::Generated generate(std::uint64_t seed) const try {
    Draw draw(seed);
    for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
      const Group group = draw(groups_);
      if (allows(group.back())) return {export_case(group.back()), ""};
    }
    return {std::nullopt, fmt::format("none of {} generated cases of {} is valid and meets \"{}\"",
                                      kMostAttempts, op_->signature.name, printable(text_))};
  } catch (const std::exception& error) {
    return {std::nullopt, printable(error.what())};
  }

  gen::detail::Shrinks shrink(const gen::Case& failing) const {
    return [self = *this, json = failing.json, editor = std::optional<Editor>(), edits = Edits(),
            next = std::size_t{0}]() mutable -> std::optional<gen::Case> {
      try {
        if (!editor) {
          editor.emplace(read_case(JsonNode(parse_json(json, "case"), "case")));
          edits = simplifications(editor->original());
        }
        while (next < edits.size()) {
          const std::optional<Case> smaller = editor->simplified(edits[next++]);
          if (smaller && self.allows(*smaller)) return export_case(*smaller);
        }
      } catch (const std::exception& error) {
        // RapidCheck would swallow it.
        fmt::print(stderr, "bagcheck: shrinking ends early: {}\n", printable(error.what()));
      }
      return std::nullopt;
    };
  }

 private:
  /// A property runs in the test's own process, and drives autograd itself.
  bool allows(const Case& test_case) const {
    return test_case.autograd == Autograd::Once && condition_.matches(features_of(test_case)) &&
           op_->validity(test_case).requirement == Requirement::Compute;
  }

  const OperatorSpec* op_;
  std::string text_;
  Condition condition_;
  rc::Gen<Group> groups_;
};

}  // namespace

gen::detail::Source gen::detail::open_source(const std::string& op,
                                             const std::string& condition) try {
  const auto name = [](const OperatorSpec* spec) { return spec->signature.name; };
  const FilteredCases cases(**std::ranges::find(operators(), op, name), condition);
  return {.generate = std::bind_front(&FilteredCases::generate, cases),
          .shrink = std::bind_front(&FilteredCases::shrink, cases)};
} catch (const std::exception& error) {
  return {.error = printable(error.what())};
}

}  // namespace bagcheck
