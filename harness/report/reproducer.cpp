#include "report/reproducer.hpp"

#include "report/program/script.hpp"

namespace bagcheck {
namespace {

bool reachable_from_cpp(const Launch& launch) {
  const std::string type = program::device_type(launch);
  const bool in_libtorch =
      type == "cpu" || type == "lazy" || type == "cuda" || type == "mps" || type == "xpu";
  return launch.runner == RunnerKind::Native ||
         (in_libtorch && launch.imports.empty() && launch.entry.empty() && launch.hooks.empty());
}

}  // namespace

std::string reproducer(const Case& test_case, const Launch& launch,
                       const Capabilities& capabilities, Language language) {
  if (language == Language::Python) {
    return program::python_program({test_case, launch, capabilities});
  }
  if (reachable_from_cpp(launch)) return program::cpp_program({test_case, launch, capabilities});
  return "// The backend exists only in Python, so this runs on the CPU; see --emit python.\n" +
         program::cpp_program({test_case, Launch(), Capabilities()});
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
