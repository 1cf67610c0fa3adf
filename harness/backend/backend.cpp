#include "backend/backend.hpp"

#include <fmt/format.h>

#include <ranges>

#include "catalog/catalog.hpp"
#include "core/memory_fault.hpp"
#include "ops/cost.hpp"
#include "ops/registry.hpp"
#include "plan/plainest_case.hpp"
#include "query/condition_json.hpp"
#include "support/errors.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

Launch reference_launch(const Launch& launch) {
  Launch reference{.runner = launch.runner,
                   .python = launch.python,
                   .env = launch.env,
                   .guard_library = launch.guard_library,
                   .is_reference = true};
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

/// Beyond the time limit, to fill, send and read large tensors.
double extra_seconds(const Cost& cost) {
  constexpr double kBytesPerSecond = 32 << 20;
  return cost.is_slow() ? std::min(120.0, cost.device_bytes / kBytesPerSecond) : 0;
}

/// The backend and the reference take turns on a slow case.
bool fits_in_memory(const PreparedCase& prepared, const Hello& hello) {
  if (!prepared.cost().is_slow()) return !prepared.exceeds_memory();
  const double needed = prepared.cost().device_bytes;
  return !prepared.exceeds_memory() && needed < platform::available_memory() &&
         (!hello.free_memory || needed < static_cast<double>(*hello.free_memory));
}

/// The cases that need an ability which the runner lacks.
std::vector<Condition> beyond_abilities(const Hello& hello) {
  std::vector<Condition> cases;
  if (!hello.has("graphs"))
    cases.push_back({Term::equal(feature::kTransform, Transform::GraphCapture)});
  for (const OperatorSpec* op : operators()) {
    const Signature& signature = op->signature;
    const auto add = [&](std::string_view filter) {
      cases.push_back(parse_filter(fmt::format("op={},{}", signature.name, filter), "an ability"));
    };
    for (const Signature& other : signature.other_calls) {
      if (other.call.name == kPreparedCall && !hello.has(other.name)) add("call=prepared");
    }
    for (const Parameter& each : signature.parameters) {
      if (!each.needed_by.empty() && !hello.has(fmt::format("{}.{}", signature.name, each.name)))
        add(each.needed_by);
    }
  }
  return cases;
}

}  // namespace

std::string unusable_message(const Profile& profile, std::string_view cause) {
  return fmt::format(
      "not usable: {}\n{}{}", cause, advice_for(profile),
      profile.launch.command.empty()
          ? ""
          : R"( The profile's "command" must run its arguments, and leave file descriptors 3 and 4 open.)");
}

std::string out_of_memory_notice(const PreparedCase& prepared) {
  const Case& test_case = prepared.test_case();
  return fmt::format(
      "{} was skipped: there is not enough free memory; it needs about {:.1f} GiB on the host, and "
      "{:.1f} GiB on the device",
      test_case.name.empty() ? "a case" : "the case " + shortened(test_case.name, 100),
      prepared.cost().host_bytes / 0x1p30, prepared.cost().device_bytes / 0x1p30);
}

std::string missing_operator_notice(std::string_view op) {
  return fmt::format("the entry does not define {}, so those cases are unsupported", op);
}

WorkerPool::WorkerPool(const RunnerFactory& factory, Launch launch, int jobs,
                       double startup_timeout, double timeout)
    : launch(std::move(launch)), timeout(timeout) {
  for (int job = 0; job < jobs; ++job) runners.emplace_back(factory, this->launch, startup_timeout);
}

void WorkerPool::start_worker(Worker worker, const PreparedCase& next) {
  if (worker == Worker::Fresh) discard_worker_for(next);
  runners.front().start_worker_for(next.call());
}

std::optional<Outcome> WorkerPool::run_one(const PreparedCase& prepared, double time_limit) {
  if (!prepared.prelude().empty()) discard_worker_for(prepared);
  std::vector<const protocol::Call*> calls;
  for (const protocol::Call& earlier : prepared.prelude()) calls.push_back(&earlier);
  calls.push_back(&prepared.call());
  std::vector<std::optional<Outcome>> outcomes(calls.size());
  // Filling gigabytes takes its time on any backend.
  runners.front().run(calls, outcomes, {time_limit + extra_seconds(prepared.cost())});
  const auto death =
      std::ranges::find_if(outcomes, [](const auto& each) { return each && each->died(); });
  return std::move(death != outcomes.end() ? *death : outcomes.back());
}

std::optional<Outcome> Reference::run_one(const PreparedCase& prepared, bool hazardous) {
  // Its processes may have been killed while they were idle, so a loss gets a second try.
  for (bool is_last = false; outage_.empty(); is_last = true) {
    try {
      std::optional<Outcome> outcome = workers_.run_one(prepared.on_cpu(), workers_.timeout);
      if (hazardous) workers_.discard_worker_for(prepared.on_cpu());
      if (outcome && outcome->status == Status::Hung && ++hangs_ > 1) outage_ = "it kept hanging";
      if (is_last || hazardous || !outcome || outcome->status != Status::Crashed) return outcome;
    } catch (const RunError& error) {
      if (is_last) outage_ = error.what();
    }
  }
  return std::nullopt;
}

Clock::time_point Backend::after_share_of_time_left(double share) const {
  if (deadline == Clock::time_point::max()) return deadline;
  return from_now(share * Seconds(deadline - Clock::now()).count());
}

bool Backend::is_hazardous(const PreparedCase& prepared) const {
  return prepared.validity().requirement == Requirement::Disputed || !prepared.prelude().empty() ||
         prepared.cost().is_slow() || rules.hazard_of(prepared) != nullptr;
}

bool Backend::lacks_operator(const PreparedCase& prepared) const {
  return std::ranges::count(hello.missing_operators, prepared.test_case().called().name) > 0;
}

bool Backend::claims(const PreparedCase& prepared) const {
  return any_matches(rules.capabilities.claims, prepared.features());
}

std::string Backend::error_of_plainest_case(const Capability& capability, const Case& example) {
  const auto known = plainest_errors.find(capability.name());
  if (known != plainest_errors.end()) return known->second;
  const std::optional<Case> plainest = plainest_case(capability.cases, example, exclusions());
  if (!plainest) return "";
  std::string& error = plainest_errors[capability.name()];
  // What is missing raises every time.
  for (int run = 0; run < 3; ++run) {
    const std::optional<Outcome> outcome = run_one(PreparedCase(*plainest), workers.timeout);
    const bool raised = outcome && raised_cleanly(*outcome);
    error = raised ? shortened(error_headline(outcome->message), 160) : "";
    if (!raised) break;
  }
  return error;
}

ReferenceSource Backend::reference_for(const PreparedCase& prepared) const {
  return [this, &prepared, outcome = std::make_shared<std::optional<Outcome>>()] {
    if (!*outcome) *outcome = reference->run_one(prepared, is_hazardous(prepared));
    return *outcome ? &**outcome : nullptr;
  };
}

Assessment Backend::assess(const PreparedCase& prepared, const Outcome& outcome,
                           const ReferenceSource& reference, const Failure* settled) {
  // A device may also lack what wraps the call, as when it has no autocast.
  if (claims(prepared) || (!prepared.is_optional() && outcome.called)) {
    return bagcheck::assess(prepared, outcome, rules, reference, Support::Required, settled);
  }
  const Capability capability(prepared.test_case(), prepared.features());
  const bool refused = raised_cleanly(outcome) && !outcome.unavailable;
  const std::string error = refused ? error_of_plainest_case(capability, prepared.test_case()) : "";
  const Support support = error.empty() ? Support::Optional : Support::Missing;
  Assessment assessment = bagcheck::assess(prepared, outcome, rules, reference, support, settled);
  if (support == Support::Missing) {
    assessment.notices.push_back(fmt::format("not implemented: {} ({})", capability.name(), error));
  }
  return assessment;
}

bool Backend::excludes(const PreparedCase& prepared) const {
  return lacks_operator(prepared) ||
         !rules.capabilities.supports(prepared.test_case(), prepared.features());
}

std::vector<Condition> Backend::exclusions() const {
  std::vector<Condition> all = rules.capabilities.exclusions();
  const auto is_missing = [&](const Signature& called) {
    return std::ranges::count(hello.missing_operators, called.name) > 0;
  };
  for (const OperatorSpec* op : operators()) {
    const auto cases_of = [&](std::string_view call) {
      return Condition{
          Term::equal(feature::kOp, *find_name(op->signature.name, feature::kOp.values)),
          Term::equal(feature::kCall, *find_name(call, feature::kCall.values))};
    };
    std::vector<Condition> lacking;
    if (is_missing(op->signature)) lacking.push_back(cases_of(kFunctionCall));
    for (const Signature& other : op->signature.other_calls) {
      if (is_missing(other)) lacking.push_back(cases_of(other.call.name));
    }
    const auto is_prepared = [](const Signature& each) { return each.call.name == kPreparedCall; };
    const auto is_there = [&](const Signature& each) {
      return is_prepared(each) ? hello.has(each.name) : !is_missing(each);
    };
    if (!is_there(op->signature) && std::ranges::none_of(op->signature.other_calls, is_there)) {
      lacking.resize(1);
      lacking.front().drop(feature::kCall);
    }
    all.insert(all.end(), lacking.begin(), lacking.end());
  }
  return all;
}

bool Backend::supports(const PreparedCase& prepared) const {
  if (profile.launch.runner == RunnerKind::Native &&
      has_python_only_argument(prepared.test_case()) &&
      prepared.call().python != protocol::PythonUse::Required) {
    return false;
  }
  return !excludes(prepared) && fits_in_memory(prepared, hello);
}

std::optional<Outcome> Backend::run_one(const PreparedCase& prepared, double time_limit) {
  std::optional<Outcome> outcome = workers.run_one(prepared, time_limit);
  // Without the kernel there was nothing to do harm.
  const bool lacks_kernel =
      outcome && outcome->status == Status::Raised && prepared.is_optional() && !claims(prepared);
  if (is_hazardous(prepared) && !lacks_kernel) workers.discard_worker_for(prepared);
  return outcome;
}

std::vector<std::string> Backend::trace(const Case& test_case, bool dies) try {
  if (dies && !profile.launch.entry.empty()) return {};
  const PreparedCase prepared(test_case, protocol::Purpose::Trace);
  const auto outcome =
      dies ? reference->run_one(prepared, true) : run_one(prepared, workers.timeout);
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
  report.generated_cases = generated_cases;
  report.profile = {profile.digest, profile.cases, profile.size, {}, exclusions()};
  for (const std::string& op : hello.missing_operators | std::views::filter(is_required_operator)) {
    if (hello.has("prepare_" + op)) continue;
    report.profile->missing_operators.push_back(op);
    report.notices.push_back(missing_operator_notice(op));
  }
  if (!hello.checks_off.empty()) {
    report.notices.push_back(hello.checks_off);
    report.remarks.insert(hello.checks_off);
  }
  for (const Expectation& expectation : rules.expectations)
    report.expectations.push_back({expectation.id(), expectation.reason});
  for (const Expectation& expectation : rules.cpu_deviations) {
    report.expectations.push_back({expectation.id(), expectation.reason, true});
  }
  return report;
}

std::unique_ptr<Backend> BackendStarter::start(Profile profile) {
  const auto pool_for = [&](const Launch& launch, int jobs) {
    return WorkerPool(factory_, launch, jobs, profile.startup_timeout,
                      options_.timeout.value_or(profile.timeout));
  };
  try {
    WorkerPool workers = pool_for(profile.launch, options_.jobs);
    const Launch wanted = reference_launch(profile.launch);
    auto reference = std::ranges::find_if(
        references_, [&](const auto& each) { return each->workers().launch == wanted; });
    if (reference == references_.end()) {
      reference = references_.insert(reference, std::make_shared<Reference>(pool_for(wanted, 1)));
      // A timeout that is tight for the backend must not put the reference out of service.
      (*reference)->workers().timeout = std::max(workers.timeout, Profile().timeout);
    }
    return std::make_unique<Backend>(Backend{std::move(profile), std::move(workers), *reference});
  } catch (const RunError& error) {
    throw RunError(unusable_message(profile, error.what()));
  }
}

void BackendStarter::await(Backend& backend) const {
  const Profile& profile = backend.profile;
  try {
    for (RoutingRunner& each : backend.workers.runners) backend.hello = each.runner().hello();
  } catch (const RunError& error) {
    throw RunError(unusable_message(profile, error.what()));
  }
  if (!profile.capabilities.require_native.empty() && !backend.hello.tracks_fallback &&
      !backend.hello.always_native) {
    throw RunError(R"("require_native" cannot be checked: the backend has no fallback_ops hook)");
  }
  const auto torch = parse_version(backend.hello.environment["torch"]);
  const auto applies = [&](const Expectation& expectation) {
    return expectation.applies_to(torch, profile.launch.runner);
  };
  JudgingRules& rules = backend.rules;
  rules.capabilities = profile.capabilities;
  std::ranges::move(beyond_abilities(backend.hello),
                    std::back_inserter(rules.capabilities.unsupported));
  rules.access = profile.launch.device == "meta" ? ValueAccess::ShapesOnly : ValueAccess::Available;
  rules.strict = options_.strict;
  std::ranges::copy_if(profile.expectations, std::back_inserter(rules.expectations), applies);
  rules.runner = profile.launch.runner;
  // Any backend has some cases that run in Python.
  std::ranges::copy_if(cpu_deviations(), std::back_inserter(rules.cpu_deviations),
                       [&](const Expectation& expectation) {
                         return applies(expectation) ||
                                expectation.applies_to(torch, RunnerKind::Python);
                       });
}

}  // namespace bagcheck
