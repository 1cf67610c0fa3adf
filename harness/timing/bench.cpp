#include "timing/bench.hpp"

#include <fmt/format.h>

#include <bit>

#include "query/condition_text.hpp"
#include "run/own_cases.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"
#include "timing/cliffs.hpp"
#include "timing/comparison.hpp"
#include "timing/shift.hpp"

namespace bagcheck::timing {
namespace {

constexpr std::int64_t kLargestReduction = 64;
/// The plainest call may take one such part of the time.
constexpr double kCallsInTheBudget = 400;
constexpr double kSecondsForARandomBase = 20;

/// The backend, the old build, and PyTorch's kernel on a device that has an entry.
std::vector<Profile> profiles_of(const BenchPlan& plan) {
  std::vector<Profile> profiles = {plan.profile};
  if (plan.old) profiles.push_back(*plan.old);
  if (plan.profile.launch.device != "cpu" && !plan.profile.launch.entry.empty()) {
    profiles.push_back(plan.profile);
    profiles.back().launch.entry.clear();
    profiles.back().capabilities = {};
  }
  for (Profile& each : profiles) each.launch.guard_library.clear();
  return profiles;
}

class Benchmark {
 public:
  Benchmark(const BenchPlan& plan, Contestants contestants)
      : plan_(plan),
        contestants_(contestants),
        collector_(*contestants.own, {.own = keys_of_cases(plan.own)}),
        timer_(contestants, collector_),
        cliffs_(timer_, plan.selection.only, plan.threshold) {}

  void run() {
    time_own_cases();
    if (plan_.selection.source != Source::Named && plan_.selection.only_name.empty()) {
      std::vector<Workload> plain;
      for (const auto op : {lookup::OpName::EmbeddingBag, lookup::OpName::Embedding}) {
        if (const auto workload = plainest_workload(op)) plain.push_back(*workload);
      }
      if (!plain.empty()) fit_to_speed(plain.front());
      time_models(plain);
      seek_cliffs(plain);
    }
    if (plan_.old) {
      show("comparing with " + plan_.old->name);
      settle_comparison(timer_, plan_.threshold, plan_.old->name, cliffs_.findings());
    }
  }

  BackendReport finish() && {
    BackendReport report = std::move(collector_).finish();
    for (Finding& finding : cliffs_.findings()) {
      report.counts[finding.expected ? Grade::Expected : Grade::Failed] += finding.count;
      finding.repro = command_for(finding);
      report.findings.push_back(std::move(finding));
    }
    report.timings = timings();
    std::ranges::copy(cliffs_.notices(), std::back_inserter(report.notices));
    std::ranges::copy(notices(*report.timings), std::back_inserter(report.notices));
    return report;
  }

 private:
  void show(std::string activity) {
    const double left = Seconds(timer_.backend().deadline - Clock::now()).count();
    plan_.on_progress({std::clamp(1 - left / *plan_.selection.seconds, 0.0, 1.0),
                       collector_.report().counts.total(),
                       std::ssize(collector_.report().findings) + std::ssize(cliffs_.findings()),
                       std::move(activity)});
  }

  /// The first workload that the backend supports, with the options that `--only` asks for.
  std::optional<Workload> plainest_workload(lookup::OpName op) {
    for (const bool inference : {false, true}) {
      for (const auto interface :
           {Interface::Function, Interface::Prepared, Interface::TableBatched}) {
        for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16}) {
          for (const DType index_dtype : {DType::Int64, DType::Int32}) {
            const Workload workload{.op = op,
                                    .interface = interface,
                                    .seed = plan_.selection.seed,
                                    .dtype = dtype,
                                    .index_dtype = index_dtype,
                                    .inference = inference};
            if (timer_.trial_of(workload) != nullptr) return within_filter(workload);
          }
        }
      }
    }
    return std::nullopt;
  }

  Workload within_filter(Workload workload) {
    for (const Contrast& option : kernel_options()) {
      const Term* term = plan_.selection.only.find(*option.feature);
      const auto meets_term = [&](const Workload& each) {
        const Trial* trial = timer_.trial_of(each);
        return trial != nullptr && term->allows(trial->features[term->feature]);
      };
      if (term != nullptr && !meets_term(workload) && meets_term(option.at(workload, option.to)))
        option.set(workload, option.to);
    }
    return workload;
  }

  /// Grows the workloads for as long as the last time promises that they fit the budget.
  void fit_to_speed(const Workload& plain) {
    const double affordable = *plan_.selection.seconds / kCallsInTheBudget;
    for (reduction_ = kLargestReduction; reduction_ > 1;) {
      Trial* trial = timer_.trial_of(reduced(plain, reduction_));
      double seconds = 0;
      for (const Phase pass : kPasses)
        seconds += trial != nullptr && timer_.measure(*trial) ? trial->best(Side::Own, pass) : 0;
      const double needed = static_cast<double>(reduction_) * seconds / affordable;
      if (2 * needed > static_cast<double>(reduction_)) break;
      reduction_ =
          static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::ceil(needed))));
    }
    timer_.reduce_workloads(reduction_);
  }

  void time_for_table(Trial& trial) {
    show("timing " + trial.name);
    if (!timer_.measure(trial)) return;
    for (const Side side : {Side::Torch, Side::Own, Side::Cpu}) timer_.time(trial, side);
    timer_.time_in_turn(trial, kFirstRounds);
  }

  void time_own_cases() {
    // The rest is to settle the comparison.
    const auto deadline = timer_.backend().after_share_of_time_left(plan_.old ? 0.6 : 1);
    for (const Case& test_case : plan_.own) {
      const std::string& name = plan_.selection.only_name;
      if (name.empty() ? !plan_.selection.only.matches(features_of(test_case))
                       : name != test_case.name)
        continue;
      left_out_ += Clock::now() >= deadline ? 1 : 0;
      Trial* trial = Clock::now() >= deadline ? nullptr : timer_.trial_of(test_case);
      if (trial == nullptr) continue;
      time_for_table(*trial);
      if (trial->is_right == true && trial->seconds.empty()) untimed_.push_back(trial->name);
    }
  }

  void time_models(std::span<const Workload> plain) {
    const auto deadline = timer_.backend().after_share_of_time_left(0.4);
    for (auto [name, workload] : model_workloads(plain)) {
      // A backend without sparse gradients still meets the largest table.
      if (workload.sparse && timer_.trial_of(reduced(workload, kLargestReduction)) == nullptr)
        std::tie(workload.sparse, workload.inference) = std::pair(false, true);
      left_out_ += Clock::now() >= deadline ? 1 : 0;
      Trial* trial = Clock::now() >= deadline ? nullptr : timer_.trial_of(workload);
      if (trial == nullptr || !trial->name.empty() ||
          !plan_.selection.only.matches(trial->features))
        continue;
      trial->name = name;
      time_for_table(*trial);
    }
  }

  void seek_cliffs(std::span<const Workload> plain) {
    const auto deadline = timer_.backend().after_share_of_time_left(plan_.old ? 0.75 : 1);
    const auto random_ones =
        static_cast<int>(std::min(*plan_.selection.seconds / kSecondsForARandomBase, 1e4));
    std::set<const Trial*> tried;
    for (const NamedWorkload& base : base_workloads(plain, random_ones)) {
      const bool is_late = Clock::now() >= deadline;
      if (!is_late && !tried.insert(timer_.trial_of(base.workload)).second) continue;
      for (const Contrast& contrast : contrasts()) {
        if (Clock::now() >= deadline || timer_.is_out_of_time()) {
          ++left_out_;
          continue;
        }
        show(fmt::format("seeking a cliff at {}/{}", base.name, contrast.name));
        cliffs_.try_contrast(base, contrast);
        for (Trial& trial : timer_.trials()) {
          if (trial.searched && trial.ratios.empty()) timer_.time_in_turn(trial, kFirstRounds);
        }
      }
    }
  }

  std::string command_for(const Finding& finding) const {
    std::vector<std::string> words = plan_.profile.selector;
    if (plan_.old) {
      const std::vector<std::string>& old = plan_.old->selector;
      words.insert(words.end(), {"--against", old.at(1)});
      if (old.size() > 3) words.insert(words.end(), {"--against-python", old[3]});
    }
    if (plan_.threshold != BenchPlan().threshold)
      words.insert(words.end(), {"--threshold", fmt::to_string(plan_.threshold)});
    if (plan_.selection.seconds != kDefaultSeconds)
      words.insert(words.end(), {"--time", fmt::to_string(*plan_.selection.seconds)});
    if (plan_.selection.seed != 0)
      words.insert(words.end(), {"--seed", fmt::to_string(plan_.selection.seed)});
    Condition only = both(plan_.selection.only, finding.trigger);
    only.require(Term::equal(feature::kOp, finding.features[feature::kOp]));
    for (const auto& folder : plan_.own_folders) {
      if (!finding.example.name.empty()) words.insert(words.end(), {"--named", folder.string()});
    }
    words.insert(words.end(), {"--only", finding.example.name.empty() ? filter_text(only)
                                                                      : finding.example.name});
    if (finding.expected) words.emplace_back("--strict");
    return "bagcheck bench " + shell_words(words);
  }

  Timings timings() {
    const Side torch = contestants_.torch != nullptr ? Side::Torch : Side::Cpu;
    Timings all{torch == Side::Torch ? plan_.profile.launch.device : "cpu",
                plan_.old ? plan_.old->name : ""};
    for (Trial& trial : timer_.trials()) {
      for (const Phase pass : kPasses) {
        const double seconds = trial.best(Side::Own, pass);
        if (trial.name.empty() || trial.is_right != true || seconds == 0) continue;
        Timing& timing = all.passes.emplace_back(trial.name, trial.shape(), trial.searched, pass,
                                                 seconds, trial.bytes(pass) / seconds);
        if (trial.best(torch, pass) > 0) timing.torch_ratio = seconds / trial.best(torch, pass);
        if (!trial.trends.contains(pass)) continue;
        timing.against = shift_of(trial.ratios[pass], plan_.threshold);
        timing.against->trend = trial.trends[pass];
      }
    }
    return all;
  }

  std::vector<std::string> notices(const Timings& timings) const {
    std::vector<std::string> all;
    if (reduction_ > 1)
      all.push_back(
          fmt::format("it is slow, so the cases have 1/{} of their rows and indices; a longer "
                      "--time gives larger ones",
                      reduction_));
    if (left_out_ > 0 && !interrupted())
      all.push_back(fmt::format("--time left out up to {}", counted(left_out_, "case")));
    for (const std::string& name : untimed_)
      all.push_back(shortened(name, 100) +
                    " is right, but was not timed; steps and transforms never are");
    if (!plan_.old) return all;
    if (timer_.wrong_before() > 0)
      all.push_back(fmt::format("not timed, as both builds are wrong in the same way: {}",
                                counted(timer_.wrong_before(), "case")));
    const auto [own, old] = std::pair(plan_.profile.launch, plan_.old->launch);
    if (own.device != old.device)
      all.push_back(fmt::format("the two builds run on different devices: {} and {}", own.device,
                                old.device));
    if (own.runner != old.runner)
      all.emplace_back("one build is called from Python and the other from C++, which costs less");
    const auto count = [&](std::optional<Trend> trend) {
      return std::ranges::count(timings.passes, trend, [](const Timing& each) {
        return each.against ? std::optional(each.against->trend) : std::nullopt;
      });
    };
    if (const auto unclear = count(Trend::Unclear); unclear > 0)
      all.push_back(fmt::format(
          "the machine is too noisy, or --time too short, to tell whether {} of {} are slower",
          unclear, counted(std::ssize(timings.passes), "timing")));
    if (const auto alone = count(std::nullopt); alone > 0)
      all.push_back(fmt::format("{} had no right result or no time on the old build",
                                counted(alone, "timing")));
    return all;
  }

  const BenchPlan& plan_;
  Contestants contestants_;
  FindingCollector collector_;
  Timer timer_;
  CliffSearch cliffs_;
  std::int64_t reduction_ = 1;
  std::int64_t left_out_ = 0;
  std::vector<std::string> untimed_;
};

}  // namespace

Report run_bench(BenchPlan plan, const RunnerFactory& factory) {
  Session session(profiles_of(plan), factory, plan.options);
  Report report = begin_report(session);
  report.selection = plan.selection;
  // No case comes from the generators of a run.
  report.selection.cases = 0;
  if (report.error.empty()) {
    session.limit_time(plan.selection);
    const std::string threads_notice = fit_threads(plan.own, session);
    const auto& backends = session.backends;
    const bool has_torch = backends.size() > (plan.old ? 2U : 1U);
    Benchmark benchmark(plan, {backends.front().get(), plan.old ? backends[1].get() : nullptr,
                               has_torch ? backends.back().get() : nullptr});
    noting_failure(report, [&] { benchmark.run(); });
    BackendReport& own = report.backends.emplace_back(std::move(benchmark).finish());
    if (!threads_notice.empty()) own.notices.push_back(threads_notice);
    const auto counts = [&](const Timing& each) { return !plan.old || each.against; };
    if (report.error.empty() && !own.fails() && std::ranges::none_of(own.timings->passes, counts))
      report.error = fmt::format(
          "no case was timed{}; check --time, --only and what the profile lists as unsupported",
          plan.old ? " on both builds" : "");
  }
  conclude(report);
  return report;
}

}  // namespace bagcheck::timing
