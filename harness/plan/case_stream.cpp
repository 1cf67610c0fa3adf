#include "plan/case_stream.hpp"

#include <algorithm>

#include "generate/covering.hpp"
#include "generate/draw.hpp"
#include "support/split_mix.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// With 3, the work seldom divides evenly. More threads than 4 only cost time.
const rc::Gen<std::int64_t>& thread_count() {
  static const auto count =
      rc::gen::weightedElement<std::int64_t>({{16, 1}, {2, 2}, {1, 3}, {1, 4}});
  return count;
}

}  // namespace

class CaseStream::OperatorStream {
 public:
  OperatorStream(const OperatorSpec& op, std::uint64_t seed, Size size, Condition only)
      : op_(op),
        generator_(op.generator()),
        size_(size),
        only_(std::move(only)),
        draw_(SplitMix(seed).next() ^ digest_of(op.signature.name)),
        covering_(generator_.choice_space(), draw_),
        targets_(generator_.sweep_targets(size)),
        random_cases_(generator_.random_cases(size)) {
    SplitMix(draw_(short_seed())).shuffle(targets_);
    std::ranges::stable_partition(targets_, &SweepTarget::costly);
  }

  Group next() {
    const std::size_t step = step_++ % 4;
    if (step % 2 == 0) {
      if (auto test_case = next_covering_case()) return {*std::move(test_case)};
    }
    if (step != 3 && !targets_.empty()) return next_sweep_group();
    return draw_(random_cases_);
  }

  void tally(Coverage& coverage) const { covering_.tally(op_.signature.name, coverage); }

 private:
  std::optional<Case> next_covering_case() {
    while (const auto choices = covering_.next_choices(draw_)) {
      std::optional<Case> test_case = draw_(generator_.covering_case(size_, *choices));
      if (!test_case) continue;
      covering_.credit(*choices, only_.terms().empty() || only_.matches(features_of(*test_case)));
      return test_case;
    }
    return std::nullopt;
  }

  Group next_sweep_group() {
    Group group = draw_(targets_.back().generator());
    targets_.pop_back();
    return group;
  }

  const OperatorSpec& op_;
  const CaseGenerator& generator_;
  Size size_;
  Condition only_;
  Draw draw_;
  Covering covering_;
  std::vector<SweepTarget> targets_;
  rc::Gen<Group> random_cases_;
  std::size_t step_ = 0;
};

CaseStream::CaseStream(std::span<const OperatorSpec* const> operators, std::uint64_t seed,
                       Size size, const Condition& only)
    : draw_threads_(std::make_unique<Draw>(seed)) {
  for (const OperatorSpec* op : operators) {
    streams_.push_back(std::make_unique<OperatorStream>(*op, seed, size, only));
    turns_.insert(turns_.end(), static_cast<std::size_t>(op->generator().share()),
                  streams_.back().get());
  }
}

CaseStream::~CaseStream() = default;

Group CaseStream::next() {
  Group group = turns_[turn_++ % turns_.size()]->next();
  const std::int64_t threads = (*draw_threads_)(thread_count());
  for (Case& test_case : group) test_case.threads = threads;
  return group;
}

Coverage CaseStream::coverage() const {
  Coverage coverage;
  for (const auto& stream : streams_) stream->tally(coverage);
  return coverage;
}

}  // namespace bagcheck
