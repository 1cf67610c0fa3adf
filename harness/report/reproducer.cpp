#include "report/reproducer.hpp"

#include "report/program/filters.hpp"
#include "report/program/program_data.hpp"
#include "support/errors.hpp"

namespace bagcheck {
namespace {

bool reachable_from_cpp(const Launch& launch) {
  const std::string type = program::device_type(launch);
  const bool in_libtorch =
      type == "cpu" || type == "lazy" || type == "cuda" || type == "mps" || type == "xpu";
  return launch.runner == RunnerKind::Native ||
         (in_libtorch && launch.imports.empty() && launch.entry.empty() && launch.hooks.empty());
}

/// A program reads tensor files itself, but has the right results in its text.
void require_short_results(const PreparedCase& prepared) {
  constexpr std::int64_t kMostValues = std::int64_t{1} << 18;
  const auto is_long = [](const OracleTensor& result) {
    return std::ssize(result.values) - std::ranges::count(result.values, 0) > kMostValues;
  };
  if (prepared.is_too_large() || (has_tensor_files(prepared.test_case()) &&
                                  std::ranges::any_of(prepared.oracle().results, is_long))) {
    throw InputError(
        "--emit: the results of this case are too large to write out; shrink it with "
        "`bagcheck repro CASE --report report.json`, and emit the report's finding");
  }
}

Json program_data(const Case& test_case, const Launch& launch, const Capabilities& capabilities,
                  Language language) {
  Json data = program::backend_data(launch, language);
  data["earlier_calls"] = json_list(test_case.after, [&](const Case& earlier) {
    return program::call_data(PreparedCase(earlier), language);
  });
  const PreparedCase prepared(test_case);
  require_short_results(prepared);
  data.update(program::imports_data(test_case, language));
  data.update(program::call_data(prepared, language));
  data.update(program::checks_data(prepared, capabilities, data["is_meta"], language));
  return data;
}

}  // namespace

std::string reproducer(const Case& test_case, const Launch& launch,
                       const Capabilities& capabilities, Language language) {
  const bool on_cpu_instead = language == Language::Cpp && !reachable_from_cpp(launch);
  Json data = on_cpu_instead ? program_data(test_case, Launch(), Capabilities(), language)
                             : program_data(test_case, launch, capabilities, language);
  data["only_in_python"] = on_cpu_instead;
  return render(language == Language::Python ? "python/program.py" : "cpp/program.cpp", data,
                program::text_format(language, data["may_raise"], test_case.deterministic));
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
