#include "engine/backend.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "engine/catalog.hpp"
#include "model/errors.hpp"

namespace bagcheck {
namespace {

Launch reference_launch(const Launch& launch) {
  Launch reference{.runner = launch.runner, .python = launch.python, .env = launch.env};
  reference.env["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0";
  return reference;
}

std::string advice_for(const Profile& profile) {
  if (!profile.launch.plugin.empty()) {
    return "Check that the plugin exists, was built against the native runner's libtorch, and "
           "registers the profile's \"device\".";
  }
  if (profile.launch.runner == RunnerKind::Native) {
    return "Check that this machine has the device, or use --python to name an interpreter whose "
           "torch has it.";
  }
  return R"(Check that the interpreter ("python" in the profile, or --python) exists and can import torch and the profile's modules, and that it has the device.)";
}

Outcomes::iterator first_death(Outcomes outcomes) {
  return std::ranges::find_if(outcomes,
                              [](const auto& outcome) { return outcome && outcome->died(); });
}

double available_memory() {
  std::ifstream meminfo("/proc/meminfo");
  std::string word;
  while (meminfo >> word && word != "MemAvailable:") continue;
  double kibibytes = 0;
  meminfo >> kibibytes;
  return kibibytes * 1024;
}

/// For a huge table and its gradient on both sides, with a little to spare.
double memory_needed(const Trial& trial) {
  const Features& features = trial.features();
  const double table = static_cast<double>(features[Feature::Rows]) *
                       static_cast<double>(features[Feature::Columns]) *
                       static_cast<double>(byte_size(static_cast<DType>(features[Feature::DType])));
  return table * (features.has(Feature::Backward) ? 4.5 : 2.5);
}

}  // namespace

std::string unusable_message(const Profile& profile, std::string_view cause) {
  return fmt::format(
      "not usable: {}\n{}{}", cause, advice_for(profile),
      profile.launch.command.empty()
          ? ""
          : R"( The profile's "command" must run its arguments, and leave file descriptors 3 and 4 open.)");
}

Crew::Crew(const RunnerFactory& factory, Launch launch, int jobs, double startup_timeout,
           double timeout)
    : launch(std::move(launch)), timeout(timeout) {
  for (int job = 0; job < jobs; ++job) lanes.emplace_back(factory(this->launch, startup_timeout));
}

void Crew::start_worker(Worker worker) {
  if (worker == Worker::Fresh) discard_worker();
  lanes.front().runner().hello();
}

std::optional<Outcome> Crew::run_one(const Trial& trial, double time_limit) {
  if (!trial.prelude().empty()) discard_worker();
  std::vector<const protocol::Call*> calls;
  for (const protocol::Call& earlier : trial.prelude()) calls.push_back(&earlier);
  calls.push_back(&trial.call());
  std::vector<std::optional<Outcome>> outcomes(calls.size());
  // Filling gigabytes takes its time on any backend.
  lanes.front().run(calls, outcomes, {time_limit + (trial.test_case().skipped_rows > 0 ? 120 : 0)});
  const auto death = first_death(outcomes);
  return std::move(death != Outcomes(outcomes).end() ? *death : outcomes.back());
}

void Reference::run(std::size_t lane, Calls calls, Outcomes outcomes, Clock::time_point deadline) {
  Losses& losses = losses_[lane];
  try {
    while (outage_.empty() && !losses.too_many()) {
      crew_.lanes[lane].run(calls, outcomes, {crew_.timeout, deadline});
      const auto death = first_death(outcomes);
      if (death == outcomes.end()) return;
      ++((*death)->status == Status::Hung ? losses.hangs : losses.crashes);
      const auto done = static_cast<std::size_t>(death - outcomes.begin()) + 1;
      calls = calls.subspan(done);
      outcomes = outcomes.subspan(done);
    }
  } catch (const RunError& error) {
    losses.error = error.what();
  }
}

void Reference::take_stock() {
  for (const Losses& losses : losses_) {
    if (losses.too_many()) {
      outage_ = losses.error.empty() ? "it kept crashing or hanging" : losses.error;
    }
  }
}

std::optional<Outcome> Reference::run_one(const Trial& trial, bool hazardous) {
  if (!outage_.empty()) return std::nullopt;
  try {
    std::optional<Outcome> outcome = crew_.run_one(trial, crew_.timeout);
    if (hazardous) crew_.discard_worker();
    if (outcome && outcome->status == Status::Hung) ++losses_.front().hangs;
    take_stock();
    return outcome;
  } catch (const RunError& error) {
    outage_ = error.what();
    return std::nullopt;
  }
}

bool Backend::is_hazardous(const Trial& trial) const {
  return trial.standing().duty == Duty::Disputed || !trial.prelude().empty() ||
         trial.test_case().skipped_rows > 0 || standards.hazard_of(trial) != nullptr;
}

bool Backend::lacks_operator(const Trial& trial) const {
  return std::ranges::count(hello.missing_operators, trial.test_case().signature->name) > 0;
}

bool Backend::excludes(const Trial& trial) const {
  return lacks_operator(trial) ||
         !standards.capabilities.supports(trial.test_case(), trial.features());
}

bool Backend::supports(const Trial& trial) const {
  // In C++ the mode is a type, so there is no unknown one to pass.
  if (profile.launch.runner == RunnerKind::Native &&
      trial.standing().broken_rule == Rule::UnknownMode) {
    return false;
  }
  return !excludes(trial) &&
         (trial.test_case().skipped_rows == 0 || memory_needed(trial) < available_memory());
}

std::optional<Outcome> Backend::run_one(const Trial& trial, double time_limit) {
  std::optional<Outcome> outcome = crew.run_one(trial, time_limit);
  if (is_hazardous(trial)) crew.discard_worker();
  return outcome;
}

std::vector<std::string> Backend::trace(const Case& test_case, bool dies) try {
  if (dies && !profile.launch.entry.empty()) return {};
  const Trial trial(test_case, protocol::Tracing::On);
  const auto outcome = dies ? reference->run_one(trial, true) : run_one(trial, crew.timeout);
  return outcome ? outcome->operators : std::vector<std::string>();
} catch (const RunError&) {
  // The finding stands without them.
  return {};
}

BackendReport Backend::blank_report() const {
  BackendReport report{profile.name, profile.selector, profile.launch, hello.environment};
  report.environment["runner"] = name_of(profile.launch.runner);
  report.environment["device"] = profile.launch.device;
  report.environment["accumulator"] = name_of(profile.capabilities.accumulator);
  report.environment["sparse_gradient"] = name_of(profile.capabilities.sparse_gradient);
  report.portable_launch = profile.portable_launch;
  report.profile = {profile.digest, profile.cases, profile.size, hello.missing_operators};
  for (const std::string& op : hello.missing_operators) {
    report.notices.push_back(
        fmt::format("the entry does not define {}, so those cases are unsupported", op));
  }
  for (const Expectation& entry : standards.expectations)
    report.expectations.push_back({entry.id(), entry.reason});
  for (const Expectation& entry : standards.cpu_deviations) {
    report.expectations.push_back({entry.id(), entry.reason, true});
  }
  return report;
}

std::unique_ptr<Backend> BackendStarter::start(Profile profile) {
  const auto crew_for = [&](const Launch& launch) {
    return Crew(factory_, launch, options_.jobs, profile.startup_timeout,
                options_.timeout.value_or(profile.timeout));
  };
  try {
    Crew crew = crew_for(profile.launch);
    const Launch wanted = reference_launch(profile.launch);
    auto reference = std::ranges::find_if(
        references_, [&](const auto& each) { return each->crew().launch == wanted; });
    if (reference == references_.end()) {
      reference = references_.insert(reference, std::make_shared<Reference>(crew_for(wanted)));
      // A timeout that is tight for the backend must not put the reference out of service.
      (*reference)->crew().timeout = std::max(crew.timeout, Profile().timeout);
    }
    return std::make_unique<Backend>(Backend{std::move(profile), std::move(crew), *reference});
  } catch (const RunError& error) {
    throw RunError(unusable_message(profile, error.what()));
  }
}

void BackendStarter::await(Backend& backend) const {
  const Profile& profile = backend.profile;
  try {
    for (Lane& lane : backend.crew.lanes) backend.hello = lane.runner().hello();
  } catch (const RunError& error) {
    throw RunError(unusable_message(profile, error.what()));
  }
  if (!profile.capabilities.require_native.empty() && !backend.hello.tracks_fallback &&
      !backend.hello.always_native) {
    throw RunError(R"("require_native" cannot be checked: the backend has no fallback_ops hook)");
  }
  const auto torch = parse_version(backend.hello.environment["torch"]);
  const auto applies = [&](const Expectation& entry) {
    return entry.applies_to(torch, profile.launch.runner);
  };
  Standards& standards = backend.standards;
  standards.capabilities = profile.capabilities;
  standards.access =
      profile.launch.device == "meta" ? ValueAccess::ShapesOnly : ValueAccess::Available;
  standards.strict = options_.strict;
  std::ranges::copy_if(profile.expectations, std::back_inserter(standards.expectations), applies);
  std::ranges::copy_if(cpu_deviations(), std::back_inserter(standards.cpu_deviations), applies);
}

}  // namespace bagcheck
