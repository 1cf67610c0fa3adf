#include "runner/routing_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// As one of the launch's imports it is loaded once for all workers, and outside the time limit of
/// any call.
constexpr std::string_view kSlowImports = "bagcheck_runner.slow_imports";

std::string torch_of(Runner& runner) {
  Environment environment = runner.hello().environment;
  return environment["torch"];
}

std::string_view last_line(std::string_view text) { return text.substr(text.rfind('\n') + 1); }

}  // namespace

RoutingRunner::RoutingRunner(RunnerFactory factory, Launch launch, double startup_timeout)
    : factory_(std::move(factory)),
      launch_(std::move(launch)),
      startup_timeout_(startup_timeout),
      own_(factory_(launch_, startup_timeout)) {}

Launch RoutingRunner::python_launch() const {
  Launch launch = launch_;
  launch.runner = RunnerKind::Python;
  launch.imports.emplace(launch.imports.begin(), kSlowImports);
  return launch;
}

void RoutingRunner::load_python_early() {
  if (launch_.runner == RunnerKind::Python || python_tried_ || loading_python_) return;
  try {
    loading_python_ = factory_(python_launch(), startup_timeout_);
  } catch (const RunError&) {
    return;  // The first call that needs it tries again, and reports the cause.
  }
}

void RoutingRunner::start_python() {
  // The profile has paid for the slowest of them, and may have far slower ones to load again.
  if (std::ranges::count(launch_.imports, "torch._dynamo") > 0) return;
  if (launch_.runner == RunnerKind::Python) {
    // In its place, as some devices admit only one process.
    own_ = RestartingRunner(factory_(python_launch(), startup_timeout_));
    return;
  }
  const std::string native_torch = torch_of(own_.runner());
  std::string cause;
  try {
    python_.emplace(loading_python_ ? std::move(loading_python_)
                                    : factory_(python_launch(), startup_timeout_));
    const std::string torch = torch_of(python_->runner());
    if (parse_version(torch) == parse_version(native_torch)) return;
    cause = fmt::format("it has torch {}, and not {}", shortened(torch, 40), native_torch);
  } catch (const RunError& error) {
    cause = shortened(last_line(error.what()), 200);
  }
  python_.reset();
  obstacle_ =
      "modules and transforms are unsupported, as the Python runner is not usable: " + cause;
}

RestartingRunner* RoutingRunner::runner_for(const protocol::Call& call) {
  if (launch_.entry.empty() && call.test_case.called().call.python_module.empty()) {
    obstacle_ = fmt::format("PyTorch has no {}", call.test_case.signature->name);
    return nullptr;
  }
  if (call.python == protocol::PythonUse::None) return &own_;
  if (!std::exchange(python_tried_, true)) start_python();
  if (python_) return &*python_;
  const bool can_do =
      launch_.runner == RunnerKind::Python || call.python == protocol::PythonUse::IfAvailable;
  return can_do ? &own_ : nullptr;
}

void RoutingRunner::run(Calls calls, Outcomes outcomes, const TimeLimits& limits,
                        AfterPoisoning after_poisoning) {
  std::vector<const protocol::Call*> for_own(calls.size());
  std::vector<const protocol::Call*> for_python(calls.size());
  for (std::size_t index = 0; index < calls.size(); ++index) {
    if (calls[index] == nullptr) continue;
    if (const RestartingRunner* runner = runner_for(*calls[index])) {
      (runner == &own_ ? for_own : for_python)[index] = calls[index];
    } else {
      outcomes[index] = {.status = Status::Raised, .message = obstacle_, .unavailable = true};
    }
  }
  std::future<void> in_python;
  if (std::ranges::any_of(for_python, std::identity())) {
    in_python = std::async(std::launch::async,
                           [&] { python_->run(for_python, outcomes, limits, after_poisoning); });
  }
  own_.run(for_own, outcomes, limits, after_poisoning);
  if (in_python.valid()) in_python.get();
}

void RoutingRunner::start_worker_for(const protocol::Call& call) {
  if (RestartingRunner* runner = runner_for(call)) runner->runner().hello();
}

void RoutingRunner::discard_worker_for(const protocol::Call& call) {
  const bool in_python = python_ && call.python != protocol::PythonUse::None;
  (in_python ? *python_ : own_).runner().discard_worker();
}

}  // namespace bagcheck
