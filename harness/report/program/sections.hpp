// The sections of a reproducer.
#pragma once

#include "judge/prepared_case.hpp"
#include "profile/profile.hpp"
#include "report/program/program.hpp"

namespace bagcheck::program {

inline std::string device_type(const Launch& launch) {
  return launch.device.substr(0, launch.device.find(':'));
}

/// Whether the program runs under the memory guards.
inline bool is_guarded(const Launch& launch) {
  return !launch.guard_library.empty() && (launch.device == "cpu" || !launch.plugin.empty());
}

/// A shell command that starts the program with the settings that it cannot make itself, or "".
std::string start_command(const Launch& launch, Language language);
void write_environment(Program& program, const Launch& launch);
/// Loads the backend, and defines `device`.
void write_backend(Program& program, const Launch& launch);
/// Waits for the device, if it runs on its own.
void write_synchronize(Program& program, const Launch& launch);

/// The variable of an output, or of a tensor that the step gives.
inline std::string step_variable(std::string_view name, std::size_t step) {
  return fmt::format("{}_{}", name, step);
}

/// Writes the statements that make one case's call.
class CallWriter {
 public:
  /// Throws InputError for a call that C++ cannot make.
  CallWriter(Program& program, const Launch& launch, const PreparedCase& prepared);

  /// "torch.nn.functional.embedding"
  static std::string full_name(const Signature& called, Language language);
  /// The variables that hold its outputs.
  Words outputs() const;

  bool has_backward() const;

  void variables();
  void forward();
  void backward();
  /// Both passes, with the outputs fetched between them.
  void whole_call();
  /// The call alone, without a transform, into the variables of the outputs.
  void plain_call();

 private:
  void variable(std::string_view name, const Tensor& tensor, std::size_t slot);
  std::string function(const Signature& called);
  /// The step's own arguments, if there is one, stand in for the case's.
  void call(const Words& outputs, std::optional<std::size_t> step);
  void prepare_auxiliary_inputs();

  // Only in Python.
  void transformed_call();
  void per_sample_gradients();
  void second_backward();
  void steps();
  void prepared_calls();
  void compiled_call();
  void captured_call();
  void change(Action action, std::string_view name, std::string_view value);
  /// "name=value" for each optional argument that the case gives and the test accepts.
  Words keywords(const std::function<bool(const Parameter&)>& is_wanted,
                 std::optional<std::size_t> step = std::nullopt) const;
  std::string callee();
  Words leaves() const;
  Words batched(VmapOver over) const;
  std::string tangent_of(const std::string& leaf) const;

  Program& program_;
  const Launch& launch_;
  const PreparedCase& prepared_;
  Case call_;
  Transform transform_;
};

/// Writes the comparisons of a call's results with the oracle's.
class CheckWriter {
 public:
  CheckWriter(Program& program, const PreparedCase& prepared, const Capabilities& capabilities,
              bool is_meta);

  /// Before the call.
  void copy_inputs();
  void check_outputs();
  /// The gradients, and the inputs as they are afterwards.
  void check_the_rest();
  void check_against_fakes(CallWriter& call);

 private:
  void check(const OracleTensor& reference);
  void check_aliases();
  /// Whether the call must bump the table's version counter.
  bool rescales() const;

  Program& program_;
  const Case& case_;
  std::vector<OracleTensor> references_;
  /// The variables that are compared with a copy from before the call.
  Words unchanged_;
  bool may_densify_;
  bool is_meta_;
};

}  // namespace bagcheck::program
