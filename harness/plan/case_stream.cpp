#include "plan/case_stream.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

#include "generate/covering.hpp"
#include "support/text.hpp"

namespace bagcheck {

namespace {

constexpr double kThreadedShare = 0.2;

}  // namespace

class CaseStream::OperatorStream {
 public:
  OperatorStream(const Operator& op, std::uint64_t seed, Size size, Condition only)
      : op_(op),
        size_(size),
        only_(std::move(only)),
        random_(SplitMix(seed).next() ^ digest_of(op.signature().name)),
        space_(op.generator().choice_space()),
        covering_(space_, random_),
        targets_(op.generator().sweep_length(size)),
        explorer_(op.generator().generator({.size = size, .allowed = space_.everything()})) {
    std::iota(targets_.begin(), targets_.end(), 0);
    random_.shuffle(targets_);
    std::ranges::stable_partition(targets_, [&](std::size_t target) {
      return op.generator().is_costly_target(size, target);
    });
  }

  Group next() {
    const std::size_t beat = beat_++ % 4;
    if (beat % 2 == 0) {
      if (auto group = cover()) return *std::move(group);
    }
    if (beat != 3 && !targets_.empty()) return sweep();
    return draw(explorer_).group;
  }

  void tally(Coverage& coverage) const { covering_.tally(op_.signature().name, coverage); }

 private:
  Drawn draw(const rc::Gen<Drawn>& generator) {
    return generator(rc::Random(random_.next()), rc::kNominalSize).value();
  }

  std::optional<Group> cover() {
    while (const auto allowed = covering_.next_aim(random_)) {
      Drawn drawn = draw(op_.generator().generator({Aim::Purpose::Cover, size_, *allowed}));
      if (!drawn.covered) continue;
      covering_.credit(*drawn.covered,
                       only_.terms().empty() || only_.matches(op_.features(drawn.group.front())));
      return std::move(drawn.group);
    }
    return std::nullopt;
  }

  Group sweep() {
    const Aim aim{Aim::Purpose::Sweep, size_, space_.everything(), targets_.back()};
    targets_.pop_back();
    return draw(op_.generator().generator(aim)).group;
  }

  const Operator& op_;
  Size size_;
  Condition only_;
  SplitMix random_;
  const ChoiceSpace& space_;
  Covering covering_;
  std::vector<std::size_t> targets_;
  rc::Gen<Drawn> explorer_;
  std::size_t beat_ = 0;
};

CaseStream::CaseStream(std::span<const Operator* const> operators, std::uint64_t seed, Size size,
                       const Condition& only)
    : threads_random_(seed) {
  for (const Operator* op : operators) {
    streams_.push_back(std::make_unique<OperatorStream>(*op, seed, size, only));
    turns_.insert(turns_.end(), static_cast<std::size_t>(op->generator().share()),
                  streams_.back().get());
  }
}

CaseStream::~CaseStream() = default;

Group CaseStream::next() {
  Group group = turns_[turn_++ % turns_.size()]->next();
  // With 3, the work seldom divides evenly. More threads than that only cost time.
  const std::int64_t threads =
      threads_random_.chance(kThreadedShare) ? threads_random_.pick({2, 2, 3, 4}) : 1;
  for (Case& test_case : group) test_case.threads = threads;
  return group;
}

Coverage CaseStream::coverage() const {
  Coverage coverage;
  for (const auto& stream : streams_) stream->tally(coverage);
  return coverage;
}

}  // namespace bagcheck
