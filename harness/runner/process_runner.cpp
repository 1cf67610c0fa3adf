#include "runner/process_runner.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <sstream>
#include <thread>

#include "core/memory_fault.hpp"
#include "runner/connection.hpp"
#include "runner/first_calls.hpp"
#include "runner/operator_descriptions.hpp"
#include "runner/redaction.hpp"
#include "support/errors.hpp"
#include "support/interrupt.hpp"
#include "support/platform.hpp"
#include "support/resources.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

using protocol::FrameKind;
using protocol::FrameReader;

constexpr std::uint64_t kControlFrameLimit = std::uint64_t{1} << 22;

constexpr auto kThreadSettings = std::to_array<std::pair<const char*, const char*>>(
    {{"OMP_NUM_THREADS", "1"},
     {"MKL_NUM_THREADS", "1"},
     {"OMP_THREAD_LIMIT", "1024"},
     {"OMP_MAX_ACTIVE_LEVELS", "1"},
     {"OMP_DYNAMIC", "false"},
     // A thread that spins between cases takes a core from the other runners.
     {"OMP_WAIT_POLICY", "passive"}});

Invocation invocation_of(const Launch& launch, const Installation& installation) {
  Invocation invocation{launch.command, launch.env};
  if (launch.runner == RunnerKind::Native) {
    invocation.argv.push_back(installation.native_runner().string());
  } else {
    invocation.argv.push_back(launch.python.empty() ? installation.python : launch.python);
    invocation.argv.push_back(fmt::format("/dev/fd/{}", protocol::kSourcesFd));
    invocation.sources = *resource("python_runner.zip");
    invocation.env.emplace("PYTHONUNBUFFERED", "1");
  }
  Launch settings = launch;
  // They are in the environment already, and other users can read a command line.
  settings.env.clear();
  settings.command.clear();
  Json json = launch_to_json(settings);
  if (!launch.guard_library.empty()) json["guard"] = launch.guard_library;
  json["operators"] = operator_descriptions();
  invocation.argv.push_back(compact_json(json));
  // Each case sets its own number of threads. These would let the user's shell overrule it.
  for (const auto& [name, value] : kThreadSettings) invocation.env.emplace(name, value);
  invocation.env.merge(platform::keep_freed_memory_variables());
  return invocation;
}

Hello read_hello(const JsonNode& node) {
  Hello hello{node.string_map("environment"), node.flag("tracks_fallback"),
              node.strings("accelerators"), node.flag("always_native"),
              node.strings("missing_operators")};
  if (const auto bytes = node.find("free_memory")) hello.free_memory = bytes->integer();
  hello.checks_off = node.string_or_empty("checks_off");
  hello.abilities = node.strings("abilities");
  return hello;
}

/// A Python stack dump ends in the runner's own frames, which would crowd out the backend's.
std::string without_runner_frames(std::string_view log) {
  const std::string own_frame = fmt::format(R"(  File "/dev/fd/{}/)", protocol::kSourcesFd);
  std::string kept;
  std::istringstream lines{std::string(log)};
  for (std::string line; std::getline(lines, line);) {
    const bool noise = line.starts_with(own_frame) || line.starts_with("Extension modules: ") ||
                       (line.starts_with("  File ") && line.find("runpy") != std::string::npos);
    if (!noise) kept += line + '\n';
  }
  return kept;
}

std::string_view tail_of(std::string_view log) {
  return log.substr(log.size() - std::min<std::size_t>(log.size(), 2000));
}

/// Of several runs of one call, the first that raises stands for all.
void add_repeat(Outcome repeat, Outcome& first) {
  if (first.status != Status::Completed) return;
  if (repeat.status == Status::Completed) {
    std::ranges::move(repeat.results, std::back_inserter(first.repeated));
  } else {
    first = std::move(repeat);
  }
}

class ProcessRunner final : public Runner {
 public:
  ProcessRunner(const Launch& launch, const Installation& installation, double startup_timeout)
      : invocation_(invocation_of(launch, installation)),
        profile_env_(launch.env),
        seeks_races_(!launch.is_reference),
        startup_timeout_(startup_timeout),
        first_calls_(startup_timeout) {
    supervisor_.emplace(invocation_);
  }

  const Hello& hello() override {
    connect();
    return *hello_;
  }

  std::vector<Outcome> run(std::span<const protocol::Call* const> calls,
                           TimeLimits limits) override {
    std::vector<Outcome> outcomes;
    outcomes.reserve(calls.size());
    while (outcomes.size() < calls.size() && !interrupted()) {
      const auto left = calls.subspan(outcomes.size());
      const bool is_private = left.front()->is_private;
      // A kernel that reads stale memory would put the user's values into another case's results.
      if (holds_private_values_ && !is_private) discard_worker();
      holds_private_values_ = is_private;
      const auto end = std::ranges::find(left, !is_private, &protocol::Call::is_private);
      run_in_worker({left.begin(), end}, limits, outcomes);
      if (!connection_) break;
    }
    return outcomes;
  }

  DispatchTables dispatch(const std::vector<std::string>& operators) override {
    protocol::FrameWriter request;
    request.text(compact_json(operators));
    std::string bytes;
    request.finish(FrameKind::Dispatch, bytes);
    connect().queue(bytes);
    return receive_json(FrameKind::Dispatch, [](const JsonNode& node) {
      return DispatchTables{node.at("key").string(), node.string_map("tables")};
    });
  }

  void discard_worker() override {
    connection_.reset();
    if (supervisor_) supervisor_->kill_worker();
    if (supervisor_ && holds_private_values_) supervisor_->take_log();
    holds_private_values_ = false;
  }

 private:
  void run_in_worker(std::span<const protocol::Call* const> calls, const TimeLimits& limits,
                     std::vector<Outcome>& outcomes) {
    Connection& connection = connect();
    supervisor_->take_log();
    std::size_t awaited = 0;
    for (const protocol::Call* call : calls) {
      for (int run = 0; run < runs_of(*call); ++run, ++awaited) connection.queue(call->frame);
    }
    try {
      for (const protocol::Call* call : calls) {
        outcomes.push_back(call->runs() > 1 ? receive_all(*call, limits, awaited)
                                            : receive_rarest(*call, limits, awaited));
      }
    } catch (const WorkerLost& loss) {
      if (loss.status == Status::Hung) first_calls_.note_hang();
      if (loss.status) outcomes.push_back(lost_worker_outcome(*loss.status, loss.what()));
      discard_worker();
    } catch (const protocol::ProtocolError& error) {
      outcomes.push_back(
          lost_worker_outcome(Status::Crashed, fmt::format("sends {}", error.what())));
      discard_worker();
    }
  }

  std::string redacted(std::string text) const {
    text = without_values_of(profile_env_, std::move(text));
    return holds_private_values_ ? without_numbers(text) : text;
  }

  int runs_of(const protocol::Call& call) const {
    return std::max(call.runs(), seeks_races_ ? call.runs_for_races() : 1);
  }

  Outcome receive_all(const protocol::Call& call, const TimeLimits& limits, std::size_t& awaited) {
    Outcome outcome = decoded(receive_reply(call, limits, awaited--), call);
    for (int run = 1; run < call.runs(); ++run)
      add_repeat(decoded(receive_reply(call, limits, awaited--), call), outcome);
    return outcome;
  }

  /// If a race has struck, it is in the reply that differs from the others.
  Outcome receive_rarest(const protocol::Call& call, const TimeLimits& limits,
                         std::size_t& awaited) {
    if (runs_of(call) == 1) return decoded(receive_reply(call, limits, awaited--), call);
    struct Variant {
      std::size_t hash;
      Outcome outcome;
      int count = 1;
    };
    std::vector<Variant> variants;
    for (int run = 0; run < runs_of(call); ++run) {
      const FrameReader frame = receive_reply(call, limits, awaited--);
      const std::size_t hash = frame.hash();
      const auto known = std::ranges::find(variants, hash, &Variant::hash);
      known != variants.end() ? void(++known->count)
                              : variants.push_back({hash, decoded(frame, call)});
    }
    return std::move(std::ranges::min_element(variants, {}, &Variant::count)->outcome);
  }

  FrameReader receive_reply(const protocol::Call& call, const TimeLimits& limits,
                            std::size_t awaited) {
    FrameReader frame = connection_->receive(
        call.reply_size_limit(), first_calls_.limits_for(call.test_case, limits), awaited);
    if (frame.kind() == FrameKind::Failure) {
      fail(fmt::format("bagcheck's own runner failed, and not the backend: {}", frame.text()));
    }
    first_calls_.note_answer();
    return frame;
  }

  Outcome decoded(FrameReader frame, const protocol::Call& call) {
    Outcome outcome = protocol::decode_reply(frame, call);
    if (!outcome.message.empty()) outcome.message = redacted(outcome.message);
    for (Result& result : outcome.results) {
      if (!result.defect.empty()) result.defect = redacted(result.defect);
    }
    for (Breach& breach : outcome.breaches) breach.text = redacted(breach.text);
    // compute-sanitizer prints its report, and lets the call raise.
    if (is_memory_fault(outcome))
      outcome.log = printable(redacted(checker_report(supervisor_->take_log())));
    return outcome;
  }

  Outcome lost_worker_outcome(Status status, std::string_view how) {
    Outcome outcome;
    outcome.status = status;
    outcome.aborted = status == Status::Crashed && supervisor_->worker_aborted();
    outcome.message = fmt::format("the runner {}", how);
    if (status == Status::Hung) {
      outcome.message += R"(; if it is only slow, raise --timeout or the profile's "timeout")";
    }
    const std::string log = supervisor_->take_log();
    const std::string report = status == Status::Crashed ? checker_report(log) : "";
    outcome.log =
        printable(redacted(report.empty() ? without_runner_frames(tail_of(log)) : report));
    return outcome;
  }

  [[noreturn]] void fail(std::string_view cause) {
    const std::string log(trimmed(printable(tail_of(supervisor_->take_log()))));
    // Now, as the cause may lie in the connection's buffer.
    const std::string message = redacted(printable(cause) + (log.empty() ? "" : "\n") + log);
    discard_worker();
    throw RunError(interrupted() ? "interrupted" : message);
  }

  template <typename Read>
  std::invoke_result_t<Read, const JsonNode&> receive_json(FrameKind kind, Read read) {
    try {
      FrameReader frame = connection_->receive(kControlFrameLimit, {startup_timeout_}, 1);
      if (frame.kind() == FrameKind::Failure) fail(frame.text());
      if (frame.kind() != kind) throw protocol::ProtocolError("a frame of the wrong kind");
      const Json json = parse_json(frame.text(), "the runner's reply");
      return read(JsonNode(json, "the runner's reply"));
    } catch (const WorkerLost& loss) {
      fail(fmt::format("the runner {}", loss.what()));
    } catch (const protocol::ProtocolError& error) {
      fail(fmt::format("the runner sends {}", error.what()));
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

  bool spawn_worker() {
    if (!supervisor_ || supervisor_->lost()) supervisor_.emplace(invocation_);
    Pipe requests = open_pipe();
    Pipe replies = open_pipe();
    if (!supervisor_->spawn(requests.read_end, replies.write_end, from_now(startup_timeout_))) {
      return false;
    }
    connection_.emplace(*supervisor_, std::move(requests.write_end), std::move(replies.read_end));
    return true;
  }

  Connection& connect() {
    if (connection_) return *connection_;
    // A supervisor that worked before may have been killed since; a new one is tried once.
    if (!spawn_worker() && (!hello_ || interrupted() || !spawn_worker())) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      fail(fmt::format(
          "{} {}", invocation_.argv.front(),
          supervisor_->own_exit().value_or("did not answer as a runner does, or not in time")));
    }
    first_calls_.begin_worker();
    hello_ = receive_json(FrameKind::Hello, read_hello);
    return *connection_;
  }

  Invocation invocation_;
  std::map<std::string, std::string> profile_env_;
  bool seeks_races_;
  /// The worker has had a private call.
  bool holds_private_values_ = false;
  double startup_timeout_;
  FirstCalls first_calls_;
  std::optional<Supervisor> supervisor_;
  std::optional<Connection> connection_;
  std::optional<Hello> hello_;
};

}  // namespace

RunnerFactory process_runners(const Installation& installation) {
  return [installation](const Launch& launch, double startup_timeout) {
    return std::make_unique<ProcessRunner>(launch, installation, startup_timeout);
  };
}

}  // namespace bagcheck
