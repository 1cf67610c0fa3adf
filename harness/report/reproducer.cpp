#include "report/reproducer.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>

#include "core/memory_fault.hpp"
#include "core/tensor_file.hpp"
#include "report/program/sections.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

bool reachable_from_cpp(const Launch& launch) {
  const std::string type = program::device_type(launch);
  const bool in_libtorch =
      type == "cpu" || type == "lazy" || type == "cuda" || type == "mps" || type == "xpu";
  return launch.runner == RunnerKind::Native ||
         (in_libtorch && launch.imports.empty() && launch.entry.empty() && launch.hooks.empty());
}

using program::CallWriter;
using program::Program;

void write_header(Program& program, const Case& test_case, const Launch& launch) {
  // Python reads an encoding from a comment in the first two lines, so they hold no user text.
  program.comment(fmt::format("{} of {}, written out by bagcheck.",
                              test_case.steps.empty() ? "One call" : "A sequence of calls",
                              CallWriter::full_name(test_case.called(), program.language())));
  program.comment("It exits 0 if the backend is right.");
  if (!program.in_python()) {
    program.comment("With TORCH set to a libtorch folder or to site-packages/torch:");
    program.comment(
        "  g++ -std=c++20 bug.cpp -o bug -I$TORCH/include -I$TORCH/include/torch/csrc/api/include");
    program.comment(
        "    -L$TORCH/lib -Wl,-rpath,$TORCH/lib -Wl,--no-as-needed -ltorch -ltorch_cpu -lc10 -ldl");
  } else if (launch.runner == RunnerKind::Native) {
    program.comment("A fault of libtorch's C++ frontend shows only in the program of --emit cpp.");
  }
  const std::string command = program::start_command(launch, program.language());
  if (!command.empty()) program.comment(fmt::format("{}{}", program.pick("Run: ", "  "), command));
  program.end_header();
}

void write_earlier_call(Program& program, const Launch& launch, const Case& earlier) {
  const PreparedCase prepared(earlier, protocol::Purpose::Judge, TableRows::All);
  CallWriter call(program, launch, prepared);
  const auto write = [&] {
    call.variables();
    if (prepared.validity().requirement == Requirement::Compute) return call.whole_call();
    program.ignoring_errors([&] { call.whole_call(); });
    if (launch.device == "cpu") return;
    program.comment("A device may raise an error once more.");
    program.ignoring_errors([&] {
      program.statement("{}.to(device).neg().cpu()",
                        program.pick("torch.zeros(1)", "at::zeros({1})"));
    });
  };
  program.line("");
  program.comment("An earlier call.");
  program.in_python() ? write() : program.block("{", write);
}

void write_checked_call(Program& program, const Launch& launch, const Capabilities& capabilities,
                        const PreparedCase& prepared) {
  const bool is_meta = program::device_type(launch) == "meta";
  Validity validity = prepared.validity();
  if (is_meta && validity.by_values) validity.requirement = Requirement::Open;
  const auto allowing_refusal = [&](const Program::Body& body) {
    if (validity.requirement == Requirement::Compute) return body();
    program.block(
        program.pick("with exit_if_refused(memory_fault):", "exit_if_refused(memory_fault, [&] {"),
        body, "});");
  };
  if (validity.requirement != Requirement::Compute) {
    program.use("exit_if_refused");
    const std::string phrases = fmt::format("{}", fmt::join(kMemoryFaultPhrases, "|"));
    program.line("{}memory_fault = {}{}", program.pick("", "const char* "),
                 program.quoted(boost::replace_all_copy(phrases, " ", ".?")),
                 program.pick("", ";"));
  }
  CallWriter call(program, launch, prepared);
  call.variables();
  if (validity.requirement == Requirement::Refuse) {
    allowing_refusal([&] { call.whole_call(); });
    return program.line(
        "{}{}{}", program.pick("raise AssertionError(", "TORCH_CHECK(false, "),
        program.quoted(fmt::format("the call returns, although {}", validity.reason)),
        program.pick(")", ");"));
  }
  if (!validity.has_results()) {
    program.comment(fmt::format("Only a crash or a hang is wrong here: {}.", validity.reason));
    allowing_refusal([&] { call.whole_call(); });
    if (!program.in_python()) program.import("#include <iostream>");
    for (const std::string& output : call.outputs())
      program.in_python() ? program.line("print({})", output)
                          : program.line(R"(std::cout << {}.cpu() << "\n";)", output);
    return;
  }
  program::CheckWriter checks(program, prepared, capabilities, is_meta);
  checks.copy_inputs();
  program.line("");
  if (validity.requirement != Requirement::Compute)
    program.comment(fmt::format("A backend may refuse this: {}.", validity.reason));
  allowing_refusal([&] { call.forward(); });
  checks.check_outputs();
  if (call.has_backward()) allowing_refusal([&] { call.backward(); });
  checks.check_the_rest();
  if (!is_meta && any_matches(capabilities.claims, prepared.features()))
    checks.check_against_fakes(call);
}

void write_program(Program& program, const Case& test_case, const Launch& launch,
                   const Capabilities& capabilities) {
  const PreparedCase prepared(test_case, protocol::Purpose::Judge, TableRows::All);
  if (prepared.exceeds_memory()) throw InputError("--emit: this case does not fit in memory");
  write_header(program, test_case, launch);
  const auto write_main = [&] {
    write_environment(program, launch);
    if (program.in_python()) program.end_environment();
    if (program::is_guarded(launch)) {
      program.use("guard");
      program.line("{}guard = MemoryGuard({}){}", program.pick("", "const auto "),
                   program.quoted(launch.guard_library), program.pick("", ";"));
    }
    write_backend(program, launch);
    if (program::is_guarded(launch)) {
      const bool before = test_case.guard == GuardSide::Before;
      program.statement("guard.begin({}{})", program.pick("before=", "/*before=*/"),
                        before ? program.pick("True", "true") : program.pick("False", "false"));
    }
    for (const Case& earlier : test_case.after) write_earlier_call(program, launch, earlier);
    program.line("");
    const auto write_call = [&] { write_checked_call(program, launch, capabilities, prepared); };
    if (!test_case.deterministic) return write_call();
    program.statement(
        "{}",
        program.pick("torch.use_deterministic_algorithms(True)",
                     "at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/false)"));
    program.block(program.pick("for run in range(200):", "for (int run = 0; run < 200; ++run) {"),
                  write_call);
  };
  if (program.in_python()) {
    program.import("import torch");
    return write_main();
  }
  program.import("#include <ATen/Parallel.h>");
  program.import("#include <torch/enum.h>");
  program.use("tensor");
  program.block("int main() {", write_main);
}

}  // namespace

Reproducer reproducer(const Case& test_case, const Launch& launch, const Capabilities& capabilities,
                      Language language) {
  // The file is named after its content, so that one program never changes another's.
  constexpr std::string_view kUnnamed = "DIGEST.bagcheck-values";
  const std::vector<const TensorFile*> files = tensor_files(test_case);
  const auto folder = files.empty() ? "" : files.front()->path.parent_path();
  program::ValueWriter writer(language, files.empty() ? "" : folder / kUnnamed);

  Program program(writer);
  if (language == Language::Cpp && !reachable_from_cpp(launch)) {
    program.comment(
        "The backend exists only in Python, so this runs on the CPU; see --emit python.");
    write_program(program, test_case, Launch(), Capabilities());
  } else {
    write_program(program, test_case, launch, capabilities);
  }
  const std::string name = digest_text(digest_of(writer.bytes())) + ".bagcheck-values";
  return {boost::replace_all_copy(program.text(), kUnnamed, name), writer.bytes(), folder / name};
}

Capabilities capabilities_judged_by(const BackendReport& backend) {
  const auto states = [&](const std::string& key, auto value) {
    const auto found = backend.environment.find(key);
    return found != backend.environment.end() && found->second == name_of(value);
  };
  // A finding that needs a claim has had one.
  Capabilities capabilities{.claims = {Condition()}};
  for (const Accumulator each : {Accumulator::Own, Accumulator::Float32}) {
    if (states("accumulator", each)) capabilities.accumulator = each;
  }
  if (states("sparse_gradient", SparseGradient::Dense)) {
    capabilities.sparse_gradient = SparseGradient::Dense;
  }
  return capabilities;
}

}  // namespace bagcheck
