#pragma once

#include "judge/prepared_case.hpp"
#include "report/program/value_writer.hpp"
#include "report/reproducer.hpp"
#include "report/template.hpp"

// The data of the reproducer templates. Whatever comes from a case or a profile is a literal of the
// language, except `command` and `reason`, which the templates pass through a filter.
namespace bagcheck::program {

/// How the program reaches the backend.
Json backend_data(const Launch& launch, Language language);

/// The variables of one case, its call and its backward passes.
Json call_data(const PreparedCase& prepared, ValueWriter& writer);

/// One for each tensor among the arguments.
Json variables_data(const Case& call, ValueWriter& writer);

/// Adds the steps of a sequence, and their variables, to the data of its call in Python.
void add_steps(const Case& test_case, ValueWriter& writer, Json& call);
/// The variable of an output, or of a tensor that the step gives.
std::string step_variable(std::string_view name, std::size_t step);

/// How the Python program wraps the call: one member for each transform, null but for its own.
Json transform_data(const PreparedCase& prepared);

/// The modules or headers that declare the operators of the case and of its earlier calls.
Json imports_data(const Case& test_case, Language language);

/// What the program demands of the call: an error, or these results. The meta device has no values.
Json checks_data(const PreparedCase& prepared, const Capabilities& capabilities, bool is_meta,
                 ValueWriter& writer);

inline std::string device_type(const Launch& launch) {
  return launch.device.substr(0, launch.device.find(':'));
}

inline bool is_view(const Tensor& tensor) {
  return tensor.view() != contiguous_view(tensor.shape());
}

}  // namespace bagcheck::program
