#include "runner/dispatch.hpp"

#include <fmt/format.h>
#include "ops/registry.hpp"

namespace bagcheck {

Resolution resolution_in(std::string_view table, std::string_view key) {
  // Each line reads "KEY: where it was registered [kind of entry]".
  const std::string lines = fmt::format("\n{}\n", table);
  const std::size_t start = lines.find(fmt::format("\n{}: ", key));
  if (start == std::string::npos) return Resolution::Missing;
  const std::string line = lines.substr(start, lines.find('\n', start + 1) - start);
  if (line.ends_with("[kernel]")) return Resolution::Kernel;
  if (line.ends_with("[backend fallback]")) return Resolution::Fallback;
  return line.ends_with(" kernel]") ? Resolution::Composite : Resolution::Missing;
}

std::vector<std::pair<std::string, Resolution>> resolve_operators(Runner& runner) {
  constexpr std::string_view kNamespace = "aten::";
  std::vector<std::string> names;
  for (const OperatorSpec* op : operators_to_run()) {
    for (const std::string_view kernel : op->signature.call.kernels) {
      if (kernel.find("::") != std::string_view::npos) continue;
      std::string name = fmt::format("{}{}", kNamespace, kernel);
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  DispatchTables answer = runner.dispatch(names);
  std::vector<std::pair<std::string, Resolution>> resolutions;
  resolutions.reserve(names.size());
  for (const std::string& name : names) {
    resolutions.emplace_back(name.substr(kNamespace.size()),
                             resolution_in(answer.tables[name], answer.key));
  }
  return resolutions;
}

}  // namespace bagcheck
