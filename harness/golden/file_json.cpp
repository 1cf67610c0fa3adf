#include <fmt/format.h>

#include <charconv>

#include "core/tensor_file.hpp"
#include "core/tensor_json.hpp"
#include "golden/file.hpp"
#include "ops/cost.hpp"
#include "ops/registry.hpp"
#include "profile/json_notations.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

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
  const std::vector<ResultName> names = result_names(test_case);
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
  const auto position = [&](const JsonNode& row) {
    return static_cast<std::size_t>(row.item(0).integer(0, count - 1));
  };
  const auto rows = [&](std::string_view key) {
    return node.list(key, [](const JsonNode& row) { return row; });
  };
  Summary summary{read_digest(node.at("digest"))};
  for (const JsonNode& row : rows("strays")) {
    summary.wrong_elements[position(row)] = rounded(row.item(1).number(), result.value_dtype());
  }
  for (const JsonNode& row : rows("blocks")) {
    if (position(row) % Summary::kBlockSize != 0) row.fail("no block starts at this position");
    summary.blocks[position(row)] = {row.item(1).number(), row.item(2).count()};
  }
  if (const auto wrong = node.find("fingerprint")) {
    summary.fingerprint = {wrong->item(0).number(), wrong->item(1).number(),
                           static_cast<std::uint32_t>(wrong->item(2).integer(0, UINT32_MAX))};
  }
  return summary;
}

Json summary_to_json(const Summary& summary, DType dtype) {
  Json json = {{"digest", digest_text(summary.digest)}};
  for (const auto& [flat, value] : summary.wrong_elements) {
    json["strays"].push_back({flat, number_to_json(shortest(value, dtype))});
  }
  for (const auto& [start, block] : summary.blocks) {
    json["blocks"].push_back({start, number_to_json(block.sum), block.non_finite});
  }
  if (const auto& [sum, tolerance, marks] = summary.fingerprint;
      tolerance != 0 || sum != 0 || marks != 0) {
    json["fingerprint"] = {number_to_json(sum), number_to_json(tolerance), marks};
  }
  return json;
}

void read_contents(const JsonNode& node, StoredResult& result) {
  if (const auto values = node.find("values")) result.values = read_result_values(*values, result);
  if (node.find("digest") || node.find("strays") || node.find("blocks")) {
    if (result.values) node.fail(R"(a summary cannot stand beside "values")");
    result.summary = read_summary(node, result);
  }
}

void write_contents(Json& json, const StoredResult& result) {
  if (result.summary) json.update(summary_to_json(*result.summary, result.value_dtype()));
  if (result.values) {
    json["values"] = result.values->empty()
                         ? Json::array()
                         : values_to_json(*result.values, result.shape, result.value_dtype());
  }
}

void result_fields(JsonFields& json, StoredResult& result) {
  json.required("dtype", result.dtype);
  json.required("shape", result.shape, {.read = read_result_shape});
  json.optional("form", result.form);
  json.optional("defect", result.defect, {.write = printable});
  json.allow({"values", "digest", "strays", "blocks", "fingerprint"});
  json.on_read([&](const JsonNode& node) { read_contents(node, result); });
  json.on_write([&](Json& object) { write_contents(object, result); });
}

/// Before 0.3.0, the results for a mapped table had all its rows. A wrong one is left as right.
void keep_rows_in_use(const Case& test_case, StoredResult& result) {
  const Tensor* table = mapped_table_of(test_case);
  if (table == nullptr || !result.summary || result.shape != table->shape() ||
      result.name.tensor != test_case.signature->skips_rows_of)
    return;
  result.shape[0] = std::ssize(rows_in_use(test_case).rows);
  if (result.shape != table->shape()) result.summary = Summary{result.summary->digest};
}

/// An object whose keys are the labels of the results.
void results_field(JsonFields& json, GoldenCase& stored_case) {
  json.allow({"results"});
  json.on_read([&](const JsonNode& node) {
    if (!node.find("results")) return;
    for (const auto& [label, member] : node.at("results").members()) {
      StoredResult& result = stored_case.snapshot.results.emplace_back();
      result.name = read_result_name(label, member, stored_case.test_case);
      JsonFields::read(member, [&](JsonFields& fields) { result_fields(fields, result); });
      // A summary is expanded for the comparison. Only tensor files make larger results.
      const std::int64_t count = result.summary ? element_count(result.shape) : 0;
      if (count > limits::kElements &&
          count > operator_of(stored_case.test_case).largest_result(stored_case.test_case)) {
        member.at("shape").fail(
            fmt::format("more than the limit of {} elements", limits::kElements));
      }
      keep_rows_in_use(stored_case.test_case, result);
    }
  });
  json.on_write([&](Json& object) {
    for (StoredResult& result : stored_case.snapshot.results) {
      object["results"][label_of(result.name)] =
          JsonFields::write([&](JsonFields& fields) { result_fields(fields, result); });
    }
  });
}

void require_unchanged_files(const JsonNode& node, const GoldenCase& stored_case) {
  if (stored_case.file_digests.empty() || exceeds_memory(stored_case.test_case)) return;
  const std::vector<std::string> now = file_digests_of(stored_case.test_case);
  const auto changed = std::ranges::mismatch(now, stored_case.file_digests).in1;
  if (changed == now.end()) return;
  node.fail(fmt::format("{} has changed since it was recorded; restore it, or record again",
                        tensor_files(stored_case.test_case)[changed - now.begin()]->path.string()));
}

void backend_fields(JsonFields& json, File& file) {
  const auto write_printable = [](const Environment& environment) {
    Json object = Json::object();
    for (const auto& [key, value] : environment) object[printable(key)] = printable(value);
    return object;
  };
  json.required("name", file.backend);
  json.always_written("environment", file.environment, {.write = write_printable});
  json.optional("sparse_gradient", file.traits.sparse_gradient);
  bool shapes_only = file.traits.access == ValueAccess::ShapesOnly;
  json.optional("shapes_only", shapes_only);
  json.on_read([&](const JsonNode&) {
    if (shapes_only) file.traits.access = ValueAccess::ShapesOnly;
  });
}

}  // namespace

BOOST_DESCRIBE_STRUCT(Provenance, (), (flags, expectations))

void json_fields(JsonFields& json, GoldenCase& stored_case) {
  json.required("id", stored_case.id);
  json.required("case", stored_case.test_case, {.read = read_case});
  json.optional("file_digests", stored_case.file_digests);
  json.on_read([&](const JsonNode& node) { require_unchanged_files(node, stored_case); });
  json.required("status", stored_case.snapshot.status);
  if (stored_case.snapshot.status == Status::Raised) {
    json.required("phase", stored_case.snapshot.phase);
  } else {
    json.allow({"phase"});
  }
  json.optional("failure", stored_case.failure);
  json.written_if(!stored_case.stable, "stable", stored_case.stable);
  json.optional("flaky", stored_case.flaky);
  results_field(json, stored_case);
}

void json_fields(JsonFields& json, File& file) {
  json.on_read(require_fills_to_fit);
  json.derived("schema", [] { return kSchemaVersion; });
  json.required("bagcheck", file.version);
  json.derived("checksum", [] { return ""; });
  json.required("seed", file.seed);
  json.object("backend", [&](JsonFields& backend) { backend_fields(backend, file); });
  json.optional("recorded_with", file.provenance);
  json.required("cases", file.cases, {.read = read_list<GoldenCase>});
}

std::string File::origin() const {
  const auto torch = environment.find("torch");
  return shortened(backend, 60) +
         (torch == environment.end() ? "" : ", torch " + shortened(torch->second, 30));
}

Json file_to_json(const File& file, const std::filesystem::path& destination) {
  Json json = with_relative_tensor_paths(json_of(file), destination);
  json["checksum"] = digest_text(checksum_of(json));
  return json;
}

File read_golden(const JsonNode& node) {
  node.check_schema();
  if (!node.find("schema") || !node.find("cases")) {
    node.fail(R"(this is no golden file: "schema" or "cases" is missing)");
  }
  auto file = read_as<File>(node);
  if (file.cases.empty()) node.at("cases").fail("there is no case");
  // Checked last, because the errors above can name their place.
  if (read_digest(node.at("checksum")) != checksum_of(node.json())) {
    node.at("checksum")
        .fail("the content has been edited or damaged; restore the file, or record it again");
  }
  return file;
}

std::vector<std::string> file_digests_of(const Case& test_case) {
  std::vector<std::string> digests;
  for (const TensorFile* file : tensor_files(test_case)) {
    digests.push_back(digest_text(digest_of_values(read_elements(*file))));
  }
  return digests;
}

File load_golden(const std::filesystem::path& path) {
  const Json json = read_json(path, limits::kStoredFileBytes);
  return read_golden(JsonNode(json, path.string()));
}

}  // namespace bagcheck::golden
