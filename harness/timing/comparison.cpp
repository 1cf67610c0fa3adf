#include "timing/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "query/condition_text.hpp"
#include "query/inference.hpp"
#include "support/text.hpp"
#include "timing/shift.hpp"
#include "timing/slow_findings.hpp"

namespace bagcheck::timing {
namespace {

struct Suspect {
  Trial* trial;
  Phase pass;
  Shift shift;
};

/// Slowdowns first, then gains, then what is only noisy.
std::vector<Suspect> suspects_of(Timer& timer, double threshold) {
  std::vector<Suspect> suspects;
  for (Trial& trial : timer.trials()) {
    for (const auto& [pass, ratios] : trial.ratios) {
      const Shift shift = shift_of(ratios, threshold);
      const bool is_settled = shift.trend == Trend::Same && shift.ratio >= 1 / threshold;
      trial.trends[pass] = shift.trend == Trend::Same ? Trend::Same : Trend::Unclear;
      if (!is_settled && !trial.name.empty()) suspects.push_back({&trial, pass, shift});
    }
  }
  std::ranges::stable_sort(suspects, std::greater(), [&](const Suspect& each) {
    return std::tuple(each.shift.ratio > threshold, each.shift.ratio < 1 / threshold,
                      each.shift.low);
  });
  return suspects;
}

Condition trigger_among_trials(Timer& timer, const Suspect& seed, double threshold) {
  std::vector<Example> examples;
  for (const Trial& trial : timer.trials()) {
    const auto ratios = trial.ratios.find(seed.pass);
    if (ratios == trial.ratios.end() ||
        trial.features[feature::kOp] != seed.trial->features[feature::kOp])
      continue;
    const double ratio = shift_of(ratios->second, threshold).ratio;
    if (ratio > threshold || ratio < std::sqrt(threshold))
      examples.push_back({trial.features, ratio > threshold ? 2 : -1.5});
  }
  return infer_condition(seed.trial->features, examples);
}

}  // namespace

void settle_comparison(Timer& timer, double threshold, std::string_view old_name,
                       std::vector<Finding>& findings) {
  for (const Suspect& suspect : suspects_of(timer, threshold)) {
    Trial& trial = *suspect.trial;
    const Phase pass = suspect.pass;
    const std::vector<double>& ratios = trial.ratios[pass];
    Trend& trend = trial.trends[pass];
    const auto known = std::ranges::find_if(findings, [&](const Finding& each) {
      return covers(each, trial, pass) &&
             (!each.expected ||
              excuse_for(timer.backend(), trial, pass, suspect.shift.ratio) != nullptr);
    });
    if (known != findings.end() && suspect.shift.low > threshold) {
      trend = Trend::Slower;
      ++known->count;
      continue;
    }
    if (!timer.time_in_turn(trial, kRoundsOfASeries - static_cast<int>(ratios.size()))) continue;
    const Trend first = trend = shift_of(ratios, threshold).trend;
    if (first == Trend::Same || first == Trend::Unclear) continue;
    if (first == Trend::Slower && known != findings.end()) {
      ++known->count;
      continue;
    }
    trend = first == Trend::Faster ? Trend::Same : Trend::Unclear;
    timer.restart_builds(trial);
    if (!timer.time_in_turn(trial, kRoundsOfASeries)) continue;
    const Shift again = shift_of({ratios.end() - kRoundsOfASeries, ratios.end()}, threshold);
    if (again.trend == first || again.trend == Trend::Same) trend = again.trend;
    if (trend != Trend::Slower) continue;

    const Slowdown slowdown{again.ratio, trial.best(Side::Own, pass), trial.best(Side::Old, pass)};
    Finding& finding = findings.emplace_back(
        slow_finding(trial, pass, trigger_among_trials(timer, suspect, threshold), slowdown,
                     excuse_for(timer.backend(), trial, pass, again.ratio)));
    finding.id += "+against";
    finding.detail =
        fmt::format("{} is {} times slower than on {}{}; {} takes {} to {} times as long",
                    name_of(pass), factor_text(again.ratio), shortened(old_name, 60),
                    finding.trigger.terms().empty() ? "" : " " + condition_words(finding.trigger),
                    shortened(trial.name, 100), factor_text(again.low), factor_text(again.high));
  }
}

}  // namespace bagcheck::timing
