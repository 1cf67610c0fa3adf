#include "plan/case_stream.hpp"

#include <algorithm>

#include "ops/registry.hpp"
#include "plan/generator_stream.hpp"
#include "support/interrupt.hpp"

namespace bagcheck {
namespace {

/// The first groups come from the streams that have an opening.
constexpr std::int64_t kOpeningGroups = 100;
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

}  // namespace

CaseStream::CaseStream(const Selection& selection) {
  for (const OperatorSpec* op : operators_of(selection)) {
    streams_.push_back(std::make_unique<GeneratorStream>(std::string(op->signature.name),
                                                         op->generator(), selection));
  }
  for (const auto& stream : streams_) {
    turns_.insert(turns_.end(), static_cast<std::size_t>(stream->share()), stream.get());
  }
}

CaseStream::~CaseStream() = default;

bool CaseStream::has_run_dry(const GeneratorStream& stream) const {
  return stream.misses() >= kMissesAlone ||
         (stream.misses() >= kMissesBesideOthers &&
          std::ranges::any_of(turns_, [](const auto* other) { return other->misses() == 0; }));
}

Group CaseStream::next() {
  const auto is_opening = [](const GeneratorStream* stream) {
    return stream->has_opening() && stream->misses() == 0;
  };
  while (!turns_.empty() && !interrupted()) {
    GeneratorStream* stream = turns_[turn_++ % turns_.size()];
    if (groups_ < kOpeningGroups && !stream->has_opening() &&
        std::ranges::any_of(turns_, is_opening)) {
      continue;
    }
    for (int attempt = 0; attempt < kAttemptsInATurn; ++attempt) {
      if (Group group = stream->next(); !group.empty()) {
        ++groups_;
        return group;
      }
    }
    if (has_run_dry(*stream)) std::erase(turns_, stream);
  }
  return {};
}

Coverage CaseStream::coverage() const {
  Coverage coverage;
  for (const auto& stream : streams_) stream->tally(coverage);
  return coverage;
}

}  // namespace bagcheck
