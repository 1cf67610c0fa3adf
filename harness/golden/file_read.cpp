#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>

#include "core/tensor_json.hpp"
#include "core/values_json.hpp"
#include "golden/file.hpp"
#include "ops/registry.hpp"
#include "support/limits.hpp"

namespace bagcheck::golden {
namespace {

std::uint64_t read_digest(const JsonNode& node) {
  const std::string text = node.string();
  std::uint64_t digest = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), digest, 16);
  if (text.size() != 16 || parsed.ptr != text.data() + text.size()) {
    node.fail("expected 16 hexadecimal digits");
  }
  return digest;
}

ResultName read_result_name(std::string_view label, const JsonNode& place, const Case& test_case) {
  std::vector<ResultName> names = {ResultName()};
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    if (test_case.tensor(slot) == nullptr) continue;
    for (const Role role : {Role::Gradient, Role::InputAfter, Role::StorageAfter}) {
      names.push_back({role, test_case.parameter(slot).name});
    }
  }
  const auto found = std::ranges::find(names, label, label_of);
  if (found == names.end()) place.fail("the case has no such result");
  return *found;
}

/// A wrong result may be larger than any input, so the limits on those do not hold.
Shape read_result_shape(const JsonNode& node) {
  Shape shape;
  double extent = 1;
  for (const JsonNode& size : node.items()) {
    shape.push_back(size.integer(0));
    extent *= std::max(static_cast<double>(shape.back()), 1.0);
  }
  if (extent > limits::kExactInteger) node.fail("no tensor is so large");
  return shape;
}

std::vector<double> read_result_values(const JsonNode& node, const StoredResult& result) {
  NestedValues nested = read_values(node, DType::Float64);
  if (nested.shape != (element_count(result.shape) == 0 ? Shape{0} : result.shape)) {
    node.fail(fmt::format("expected the shape {}, found {}", shape_text(result.shape),
                          shape_text(nested.shape)));
  }
  for (double& value : nested.values) value = rounded(value, result.value_dtype());
  return std::move(nested.values);
}

Summary read_summary(const JsonNode& node, const StoredResult& result) {
  const std::int64_t count = element_count(result.shape);
  if (count > limits::kElements) {
    node.at("shape").fail(fmt::format("more than the limit of {} elements", limits::kElements));
  }
  const auto position = [&](const JsonNode& row) {
    return static_cast<std::size_t>(row.item(0).integer(0, count - 1));
  };
  const auto rows = [&](std::string_view key) {
    return node.list(key, [](const JsonNode& row) { return row; });
  };
  Summary summary{read_digest(node.at("digest"))};
  for (const JsonNode& row : rows("strays")) {
    summary.strays[position(row)] = rounded(row.item(1).number(), result.value_dtype());
  }
  for (const JsonNode& row : rows("blocks")) {
    if (position(row) % Summary::kBlockSize != 0) row.fail("no block starts at this position");
    summary.blocks[position(row)] = {row.item(1).number(), row.item(2).count()};
  }
  return summary;
}

StoredResult read_result(const JsonNode& node, const ResultName& name) {
  node.allow_keys({"dtype", "shape", "form", "defect", "values", "digest", "strays", "blocks"});
  StoredResult result{
      {name, node.at("dtype").choice<DType>("dtype"), read_result_shape(node.at("shape"))}};
  if (const auto form = node.find("form")) result.form = form->choice<Form>("form");
  result.defect = node.string_or_empty("defect");
  if (const auto values = node.find("values")) result.values = read_result_values(*values, result);
  if (node.find("digest") || node.find("strays") || node.find("blocks")) {
    if (result.values) node.fail(R"(a summary cannot stand beside "values")");
    result.summary = read_summary(node, result);
  }
  return result;
}

Entry read_entry(const JsonNode& node) {
  node.allow_keys({"id", "case", "status", "phase", "failure", "stable", "results"});
  Entry entry{node.at("id").string(), read_case(node.at("case"))};
  if (const auto failure = node.find("failure")) entry.failure = read_failure(failure->items());
  if (const auto stable = node.find("stable")) entry.stable = stable->boolean();
  Snapshot& snapshot = entry.snapshot;
  snapshot.status = node.at("status").choice<Status>("status");
  if (snapshot.status == Status::Raised) snapshot.phase = node.at("phase").choice<Phase>("phase");
  if (const auto results = node.find("results")) {
    for (const auto& [label, result] : results->members()) {
      snapshot.results.push_back(
          read_result(result, read_result_name(label, result, entry.test_case)));
    }
  }
  return entry;
}

void read_backend_into(File& file, const JsonNode& node) {
  node.allow_keys({"name", "environment", "sparse_gradient", "shapes_only"});
  file.backend = node.at("name").string();
  file.environment = node.string_map("environment");
  if (const auto form = node.find("sparse_gradient")) {
    file.traits.sparse_gradient = form->choice<SparseGradient>("sparse_gradient");
  }
  if (node.flag("shapes_only")) file.traits.access = ValueAccess::ShapesOnly;
}

}  // namespace

File read_golden(const JsonNode& node) {
  node.check_schema();
  if (!node.find("schema") || !node.find("cases")) {
    node.fail(R"(this is no golden file: "schema" or "cases" is missing)");
  }
  node.allow_keys({"schema", "bagcheck", "checksum", "seed", "backend", "recorded_with", "cases"});
  require_fills_to_fit(node);
  File file{node.at("bagcheck").string(), node.at("seed").seed()};
  read_backend_into(file, node.at("backend"));
  if (const auto provenance = node.find("recorded_with")) {
    provenance->allow_keys({"flags", "expectations"});
    file.provenance = {provenance->strings("flags"), provenance->strings("expectations")};
  }
  for (const JsonNode& entry : node.at("cases").items()) file.entries.push_back(read_entry(entry));
  if (file.entries.empty()) node.at("cases").fail("there is no case");
  // Last, as the faults above come with their place.
  if (read_digest(node.at("checksum")) != checksum_of(node.json())) {
    node.at("checksum")
        .fail("the content has been edited or damaged; restore the file, or record it again");
  }
  return file;
}

File load_golden(const std::filesystem::path& path) {
  const Json json = read_json(path, limits::kStoredFileBytes);
  return read_golden(JsonNode(json, path.string()));
}

}  // namespace bagcheck::golden
