#include "report/reproducer.hpp"

#include "report/program/filters.hpp"
#include "report/program/program_data.hpp"

namespace bagcheck {
namespace {

bool reachable_from_cpp(const Launch& launch) {
  const std::string type = program::device_type(launch);
  const bool in_libtorch =
      type == "cpu" || type == "lazy" || type == "cuda" || type == "mps" || type == "xpu";
  return launch.runner == RunnerKind::Native ||
         (in_libtorch && launch.imports.empty() && launch.entry.empty() && launch.hooks.empty());
}

Json program_data(const Case& test_case, const Launch& launch, const Capabilities& capabilities,
                  Language language) {
  Json data = program::backend_data(launch, language);
  data["earlier_calls"] = json_list(test_case.after, [&](const Case& earlier) {
    return program::call_data(PreparedCase(earlier), language);
  });
  const PreparedCase prepared(test_case);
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
                program::text_format(language, data["may_raise"]));
}

Capabilities capabilities_judged_by(const BackendReport& backend) {
  const auto states = [&](const std::string& key, auto value) {
    const auto found = backend.environment.find(key);
    return found != backend.environment.end() && found->second == name_of(value);
  };
  Capabilities capabilities;
  if (states("accumulator", Accumulator::Float32)) capabilities.accumulator = Accumulator::Float32;
  if (states("sparse_gradient", SparseGradient::Dense)) {
    capabilities.sparse_gradient = SparseGradient::Dense;
  }
  return capabilities;
}

}  // namespace bagcheck
