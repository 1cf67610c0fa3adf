#include "plan/case_stream.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <limits>
#include "ops/registry.hpp"
#include "plan/generator_stream.hpp"
#include "support/interrupt.hpp"

namespace bagcheck {
namespace {

/// The two functions open a run, as other cases may need a second runner. Those wait until each
/// share has had this many turns, which makes 3,000 cases in a default run.
constexpr double kTurnsOfTheFunctionsAlone = 150;
constexpr double kNever = std::numeric_limits<double>::infinity();
/// A stream that misses this often passes its turn, so that a rare kind of case stays cheap.
constexpr int kAttemptsInATurn = 20;
/// After so many misses in a row, a stream is taken to have no case at all. The search is longer
/// while no other has given one.
constexpr std::int64_t kMissesBesideOthers = 2'000;
constexpr std::int64_t kMissesAlone = 20'000;

bool is_ruled_out(const OperatorSpec& op, const Selection& selection) {
  Features features;
  features.set(feature::kOp, std::ranges::find(operators(), &op) - operators().begin());
  const Term* named = selection.only.find(feature::kOp);
  return any_matches(selection.excluded, features) ||
         (named != nullptr && !named->allows(features[feature::kOp]));
}

}  // namespace

std::vector<const OperatorSpec*> operators_of(const Selection& selection) {
  std::vector<const OperatorSpec*> chosen = operators_to_run(selection.only);
  for (const OperatorSpec* op : operators()) {
    if (std::ranges::count(selection.claimed_operators, op->signature.name) > 0 &&
        std::ranges::count(chosen, op) == 0) {
      chosen.push_back(op);
    }
  }
  std::erase_if(chosen, [&](const OperatorSpec* op) { return is_ruled_out(*op, selection); });
  return chosen;
}

CaseStream::CaseStream(const Selection& selection) {
  for (const OperatorSpec* op : operators_of(selection)) {
    const std::string name(op->signature.name);
    const bool claimed = !op->required && std::ranges::count(selection.claimed_operators, name) > 0;
    const auto add = [&](std::string stream_name, const CaseGenerator& generator, bool opens) {
      auto stream = std::make_unique<GeneratorStream>(std::move(stream_name), generator, selection);
      const bool waits = !opens && !claimed && !stream->opens_run();
      // A turn of the two functions gives that many cases, and its own only one.
      const double share =
          stream->share() * static_cast<double>(claimed ? selection.cases_per_shape : 1);
      if (share > 0)
        queue_.push_back({std::move(stream), waits ? kTurnsOfTheFunctionsAlone : 0, share});
    };
    add(name, op->generator(), op->required || !op->in_default_run);
    for (int number = 1; const auto& generator : op->further_generators)
      add(fmt::format("{} {}", name, ++number), generator(), !op->in_default_run);
  }
}

CaseStream::~CaseStream() = default;

bool CaseStream::has_run_dry(const GeneratorStream& stream) const {
  const auto has_cases = [](const Queued& each) { return each.stream->misses() == 0; };
  return stream.misses() >= kMissesAlone ||
         (stream.misses() >= kMissesBesideOthers && std::ranges::any_of(queue_, has_cases));
}

Group CaseStream::next() {
  while (!queue_.empty() && !interrupted()) {
    auto& [stream, due, share] = *std::ranges::min_element(queue_, {}, &Queued::due);
    if (due == kNever) break;
    due += 1 / share;
    for (int attempt = 0; attempt < kAttemptsInATurn; ++attempt) {
      if (Group group = stream->next(); !group.empty()) return group;
    }
    if (has_run_dry(*stream)) due = kNever;
  }
  return {};
}

Coverage CaseStream::coverage() const {
  Coverage coverage;
  for (const Queued& each : queue_) each.stream->tally(coverage);
  return coverage;
}

}  // namespace bagcheck
