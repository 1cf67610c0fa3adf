#include "run/tally.hpp"

namespace bagcheck {
namespace {

void tally_pass(PassExecution& pass, Execution execution, std::optional<Cell> cell) {
  ++pass.counts.at(static_cast<std::size_t>(execution));
  if (cell && execution == Execution::Native) pass.native.insert(*cell);
  if (cell && execution == Execution::Fallback) pass.fallback.insert(*cell);
}

/// A cell does not say under which call or transform it ran.
bool is_plain_call(const PreparedCase& prepared) {
  const Case& test_case = prepared.test_case();
  return !prepared.is_optional() && !needs_python(test_case) && !test_case.deterministic;
}

}  // namespace

void tally(BackendReport& report, const Backend& backend, const PreparedCase& prepared, Grade grade,
           const Outcome* outcome) {
  const Features& features = prepared.features();
  bool fell_back = false;
  if (outcome != nullptr && outcome->status == Status::Completed &&
      prepared.validity().has_results()) {
    // With nothing to compute, a backend may well skip the kernel that it lacks.
    const bool telling = is_plain_call(prepared) && has_work(prepared.test_case());
    const auto cell = telling ? std::optional(cell_of(features)) : std::nullopt;
    const auto count = [&](Phase phase, PassExecution ExecutionTable::* pass, Execution execution) {
      tally_pass(report.execution.*pass, execution,
                 backend.hello.tracks_fallback ? cell : std::nullopt);
      if (!cell || !backend.hello.has("waits")) return;
      const bool waits = std::ranges::any_of(outcome->breaches, [&](const Breach& each) {
        return each.kind == BreachKind::Wait && each.tensor == name_of(phase);
      });
      tally_pass(report.waiting.*pass, waits ? Execution::Fallback : Execution::Native, cell);
    };
    count(Phase::Forward, &ExecutionTable::forward, outcome->forward);
    if (features.has(feature::kBackward))
      count(Phase::Backward, &ExecutionTable::backward, outcome->backward);
    fell_back = outcome->forward == Execution::Fallback || outcome->backward == Execution::Fallback;
  }
  ++report.counts[grade];
  if (outcome != nullptr && grade != Grade::Unsupported) {
    // An error counts as one call, as those after it may only repeat it.
    const auto is_answer = [](const Result& each) {
      return each.name.role == Role::Output && each.name.step && !each.raised;
    };
    report.calls += std::max<std::int64_t>(std::ranges::count_if(outcome->results, is_answer), 1);
  }
  report.counts.fallback += fell_back ? 1 : 0;
  count_in_matrix(report.matrix, features, grade, fell_back);
}

}  // namespace bagcheck
