#include "report/reproducer.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "core/tensor_file.hpp"
#include "report/program/filters.hpp"
#include "report/program/program_data.hpp"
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

Json program_data(const Case& test_case, const Launch& launch, const Capabilities& capabilities,
                  program::ValueWriter& writer) {
  const PreparedCase prepared(test_case);
  if (prepared.is_too_large()) throw InputError("--emit: this case does not fit in memory");
  Json data = program::backend_data(launch, writer.language());
  data["earlier_calls"] = json_list(test_case.after, [&](const Case& earlier) {
    return program::call_data(PreparedCase(earlier), writer);
  });
  data.update(program::imports_data(test_case, writer.language()));
  data.update(program::call_data(prepared, writer));
  data.update(program::checks_data(prepared, capabilities, data["is_meta"], writer));
  return data;
}

}  // namespace

Reproducer reproducer(const Case& test_case, const Launch& launch, const Capabilities& capabilities,
                      Language language) {
  // The file is named after its content, so that one program never changes another's.
  constexpr std::string_view kUnnamed = "DIGEST.bagcheck-values";
  const std::vector<const TensorFile*> files = tensor_files(test_case);
  const auto folder = files.empty() ? "" : files.front()->path.parent_path();
  program::ValueWriter writer(language, files.empty() ? "" : folder / kUnnamed);

  const bool on_cpu_instead = language == Language::Cpp && !reachable_from_cpp(launch);
  Json data = on_cpu_instead ? program_data(test_case, Launch(), Capabilities(), writer)
                             : program_data(test_case, launch, capabilities, writer);
  data["only_in_python"] = on_cpu_instead;
  const std::string text =
      render(language == Language::Python ? "python/program.py" : "cpp/program.cpp", data,
             program::text_format(language, data["may_raise"], test_case.deterministic));
  const std::string name = digest_text(digest_of(writer.bytes())) + ".bagcheck-values";
  return {boost::replace_all_copy(text, kUnnamed, name), writer.bytes(), folder / name};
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
