#include "runner/dispatch.hpp"

#include <fmt/format.h>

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
  for (const char* name :
       {"embedding", "embedding_backward", "embedding_dense_backward", "embedding_sparse_backward",
        "embedding_renorm_", "embedding_bag", "_embedding_bag", "_embedding_bag_forward_only",
        "_embedding_bag_backward", "_embedding_bag_dense_backward",
        "_embedding_bag_sparse_backward", "_embedding_bag_per_sample_weights_backward"}) {
    names.push_back(std::string(kNamespace) + name);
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
