#include "timing/cliffs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "query/condition_text.hpp"
#include "timing/slow_findings.hpp"

namespace bagcheck::timing {
namespace {

/// Two cases that have been measured, in one pass.
struct Pair {
  Trial& fast;
  Trial& slow;
  Phase pass;

  double work_ratio() const { return std::max(slow.bytes(pass) / fast.bytes(pass), 1.0); }
  /// How much longer the slow case takes than its work explains; 0 without both times.
  double excess(Side side) const {
    // Noise only adds time. On the CPU that speaks for the backend, and so is left in.
    const double longer = side == Side::Cpu ? slow.median(side, pass) : slow.best(side, pass);
    const double shorter = fast.best(side, pass);
    return shorter > 0 ? longer / shorter / work_ratio() : 0;
  }
  double height() const {
    return excess(Side::Cpu) > 0 ? excess(Side::Own) / std::max(excess(Side::Cpu), 1.0) : 0;
  }
  /// False if time ran out.
  bool time_again(Timer& timer, int rounds) const {
    for (; rounds > 0; --rounds) {
      for (Trial* trial : {&fast, &slow}) {
        if (!timer.time(*trial, Side::Own) || !timer.time(*trial, Side::Cpu)) return false;
      }
    }
    return true;
  }
};

/// Finds the trigger of one cliff, and its smallest pair.
class CliffInvestigation {
 public:
  CliffInvestigation(Timer& timer, const Workload& workload, const Contrast& contrast,
                     bool reversed, Phase pass)
      : timer_(timer),
        contrast_(contrast),
        pass_(pass),
        good_(reversed ? contrast.to : contrast.from),
        bad_(reversed ? contrast.from : contrast.to),
        fast_(contrast.at(workload, good_)),
        slow_(contrast.at(workload, bad_)),
        deadline_(timer.backend().after_share_of_time_left(0.4)) {}

  void run() {
    find_threshold();
    find_options();
    shrink_sizes();
  }

  const Condition& trigger() const { return trigger_; }
  Pair smallest() const { return {*timer_.trial_of(fast_), *timer_.trial_of(slow_), pass_}; }
  bool is_cut_short() const { return Clock::now() >= deadline_; }

 private:
  /// Null if the pair cannot be timed.
  std::optional<bool> shows(const Workload& fast, const Workload& slow, double height = kCliff) {
    Trial* const one = is_cut_short() ? nullptr : timer_.trial_of(fast);
    Trial* const other = one != nullptr ? timer_.trial_of(slow) : nullptr;
    if (other == nullptr || !timer_.measure(*one) || !timer_.measure(*other)) return std::nullopt;
    const Pair pair{*one, *other, pass_};
    if (pair.height() == 0) return std::nullopt;
    // One round settles it, unless it is close.
    if (pair.height() > height / 2 && pair.height() < 2 * height) pair.time_again(timer_, 2);
    return pair.height() >= height;
  }

  std::int64_t value_in(const Workload& workload, Feature feature) const {
    return timer_.trial_of(workload)->features[feature];
  }

  void find_threshold() {
    const std::int64_t end = bad_;
    const std::int64_t direction = bad_ > good_ ? 1 : -1;
    const bool has_steps = std::abs(bad_ - good_) > 1;
    while (std::abs(bad_ - good_) > 1) {
      const auto [low, high] = std::minmax(good_, bad_);
      const auto middle = std::clamp<std::int64_t>(
          std::llround(std::sqrt(static_cast<double>((low + 1) * (high + 1)))) - 1, low + 1,
          high - 1);
      const std::optional<bool> slow = shows(fast_, contrast_.at(slow_, middle));
      if (!slow) break;
      (*slow ? bad_ : good_) = middle;
    }
    slow_ = contrast_.at(slow_, bad_);
    if (!contrast_.feature) return;
    const Feature feature = *contrast_.feature;
    const std::int64_t before = value_in(contrast_.at(slow_, good_), feature);
    const std::int64_t after = value_in(slow_, feature);
    if (before == after) return;
    // A slow path may be for just one size.
    const bool is_alone =
        has_steps && bad_ == end && end + direction > 0 &&
        shows(fast_, contrast_.at(slow_, end + direction), std::sqrt(kCliff)) == false;
    trigger_.require(!feature->is_count() || is_alone ? Term::equal(feature, after)
                     : after > before                 ? Term{feature, 0, before + 1}
                                                      : Term{feature, 0, 0, before - 1});
  }

  void find_options() {
    // For each feature: the values with which the cliff stays, if it goes with any other.
    std::map<Feature, std::pair<Term, bool>> seen;
    for (const Contrast& option : kernel_options()) {
      const Feature feature = *option.feature;
      const std::int64_t own = value_in(slow_, feature);
      if (own == kAbsent) continue;
      auto& [term, matters] =
          seen.try_emplace(feature, Term::equal(feature, own), false).first->second;
      const bool is_contrast = contrast_.feature == feature;
      for (const std::int64_t value : {option.from, option.to}) {
        const Workload fast = is_contrast ? fast_ : option.at(fast_, value);
        const Workload slow = option.at(slow_, value);
        // Between the two heights the option is not to blame, and no simplification either.
        const auto stays = slow == slow_ ? std::nullopt : shows(fast, slow, std::sqrt(kCliff));
        matters = matters || stays == false;
        if (stays != true) continue;
        term.allowed |= Term::equal(feature, value_in(slow, feature)).allowed;
        if (value == option.from && !is_contrast && shows(fast, slow) == true)
          std::tie(fast_, slow_) = std::pair(fast, slow);
      }
    }
    for (const auto& [term, matters] : seen | std::views::values) {
      if (!matters) continue;
      trigger_.drop(term.feature);
      trigger_.require(term);
    }
  }

  void shrink_sizes() {
    for (const auto size : {&Workload::indices, &Workload::rows, &Workload::columns}) {
      while (fast_.*size == slow_.*size && slow_.*size >= 4) {
        auto [fast, slow] = std::pair(fast_, slow_);
        fast.*size = slow.*size /= 2;
        if (shows(fast, slow) != true || !trigger_.matches(timer_.trial_of(slow)->features)) break;
        std::tie(fast_, slow_) = std::pair(fast, slow);
      }
    }
  }

  Timer& timer_;
  const Contrast& contrast_;
  Phase pass_;
  /// The contrast's nearest values without and with the cliff.
  std::int64_t good_;
  std::int64_t bad_;
  Workload fast_;
  Workload slow_;
  Clock::time_point deadline_;
  Condition trigger_;
};

/// "backward is 60 times slower"
std::string slower_text(const Pair& pair) {
  return fmt::format("{} is {} times slower{}", name_of(pair.pass),
                     factor_text(pair.excess(Side::Own)),
                     pair.work_ratio() >= 2 ? " than its work explains" : "");
}

}  // namespace

bool CliffSearch::is_explained(const Trial& trial) const {
  return std::ranges::any_of(findings_, [&](const Finding& each) {
    return !each.expected && !each.trigger.terms().empty() &&
           covers(each, trial, *each.symptom.phase);
  });
}

void CliffSearch::try_contrast(const NamedWorkload& base, const Contrast& contrast) {
  Workload workload = base.workload;
  contrast.resize(workload);
  Trial* const one = timer_.trial_of(contrast.at(workload, contrast.from));
  Trial* const other = timer_.trial_of(contrast.at(workload, contrast.to));
  if (one == nullptr || other == nullptr || one == other || is_explained(*one) ||
      is_explained(*other) || !(only_.matches(one->features) || only_.matches(other->features)))
    return;
  const std::string name = fmt::format("{}/{}", base.name, contrast.name);
  const bool is_base = one == timer_.trial_of(base.workload);
  for (const auto& [trial, own_name] :
       {std::pair(one, is_base ? base.name : name + "-twin"), {other, name}}) {
    if (trial->name.empty()) std::tie(trial->name, trial->searched) = std::pair(own_name, true);
    if (!timer_.measure(*trial)) return;
  }
  for (const Phase pass : kPasses) {
    for (const bool reversed : {false, true})
      examine({base.name, workload}, contrast, reversed, pass);
  }
}

void CliffSearch::examine(const NamedWorkload& base, const Contrast& contrast, bool reversed,
                          Phase pass) {
  const Workload& workload = base.workload;
  Trial& from = *timer_.trial_of(contrast.at(workload, contrast.from));
  Trial& to = *timer_.trial_of(contrast.at(workload, contrast.to));
  const Pair pair{reversed ? to : from, reversed ? from : to, pass};
  const std::tuple place(pair.slow.features[feature::kOp], pass, &contrast);
  const bool is_told = told_.contains(place);
  const auto excuse_now = [&] {
    return excuse_for(timer_.backend(), pair.slow, pass, pair.excess(Side::Own));
  };
  const auto is_known = [&](const Finding& each) {
    if (each.expected && excuse_now() == nullptr) return false;
    return covers(each, pair.slow, pass) && (!each.trigger.terms().empty() || is_told);
  };
  // A contrast that makes a case much faster is a cliff only if the plain case is slow.
  if (reversed && from.best(Side::Own, pass) < 2 * from.best(Side::Cpu, pass)) return;
  if (pair.excess(Side::Own) < kCliff || (is_told && pair.height() < kCliff) ||
      std::ranges::any_of(findings_, is_known))
    return;
  // The shorter a call, the more of it can be noise.
  const auto rounds = std::clamp(0.2 / pair.slow.best(Side::Own, pass), 2.0, 6.0);
  if (!pair.time_again(timer_, static_cast<int>(rounds)) || pair.excess(Side::Own) < kCliff) return;

  const std::string with = fmt::format("{} {}", reversed ? "without" : "with", contrast.name);
  const bool is_old =
      timer_.time_in_turn(pair.slow, 3) && std::ranges::min(pair.slow.ratios[pass]) < threshold_;
  if (is_old || pair.height() < kCliff) {
    if (!told_.insert(place).second) return;
    notices_.push_back(fmt::format(
        "{}: {} {}; {}", base.name, slower_text(pair), with,
        pair.height() < kCliff
            ? fmt::format("on PyTorch's CPU it is {} times", factor_text(pair.excess(Side::Cpu)))
            : "it is no faster on the old build"));
    return;
  }
  const Expectation* excuse = excuse_now();
  CliffInvestigation investigation(timer_, workload, contrast, reversed, pass);
  if (excuse == nullptr) investigation.run();
  const Pair smallest = investigation.smallest();
  const Slowdown slowdown{pair.excess(Side::Own), smallest.slow.best(Side::Own, pass),
                          smallest.fast.best(Side::Own, pass), smallest.fast.make()};
  Finding finding = slow_finding(smallest.slow, pass, investigation.trigger(), slowdown, excuse);
  finding.cut_short = excuse == nullptr && investigation.is_cut_short();
  const bool is_named = contrast.feature && finding.trigger.find(*contrast.feature) != nullptr;
  if (!is_named) {
    finding.id += fmt::format("+{}", contrast.name);
    told_.insert(place);
  }
  finding.detail = fmt::format(
      "{}{}{}; the smallest pair takes {} and {} ({})", slower_text(pair),
      is_named ? "" : " " + with,
      finding.trigger.terms().empty() ? "" : " " + condition_words(finding.trigger),
      time_text(slowdown.seconds), time_text(slowdown.against_seconds), smallest.slow.shape());
  findings_.push_back(std::move(finding));
}

}  // namespace bagcheck::timing
