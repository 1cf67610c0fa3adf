#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/values_json.hpp"
#include "golden/file.hpp"
#include "support/text.hpp"

namespace bagcheck::golden {
namespace {

Json summary_to_json(const Summary& summary, DType dtype) {
  Json json = {{"digest", digest_text(summary.digest)}};
  for (const auto& [flat, value] : summary.strays) {
    json["strays"].push_back({flat, number_to_json(shortest(value, dtype))});
  }
  for (const auto& [start, block] : summary.blocks) {
    json["blocks"].push_back({start, number_to_json(block.sum), block.non_finite});
  }
  return json;
}

Json result_to_json(const StoredResult& result) {
  Json json = {{"dtype", name_of(result.dtype)}, {"shape", shape_to_json(result.shape)}};
  if (result.form != Form::Dense) json["form"] = name_of(result.form);
  if (!result.defect.empty()) json["defect"] = printable(result.defect);
  if (result.summary) json.update(summary_to_json(*result.summary, result.value_dtype()));
  if (result.values) {
    json["values"] = result.values->empty()
                         ? Json::array()
                         : values_to_json(*result.values, result.shape, result.value_dtype());
  }
  return json;
}

Json entry_to_json(const Entry& entry) {
  const Snapshot& snapshot = entry.snapshot;
  Json json = {{"id", entry.id},
               {"case", case_to_json(entry.test_case)},
               {"status", name_of(snapshot.status)}};
  if (snapshot.status == Status::Raised) json["phase"] = name_of(snapshot.phase);
  if (!entry.failure.empty()) json["failure"] = failure_to_json(entry.failure);
  if (!entry.stable) json["stable"] = false;
  for (const StoredResult& result : snapshot.results) {
    json["results"][label_of(result.name)] = result_to_json(result);
  }
  return json;
}

Json backend_to_json(const File& file) {
  Json json = {{"name", file.backend}, {"environment", Json::object()}};
  for (const auto& [key, value] : file.environment) {
    json["environment"][printable(key)] = printable(value);
  }
  if (file.traits.sparse_gradient != SparseGradient::Sparse) {
    json["sparse_gradient"] = name_of(file.traits.sparse_gradient);
  }
  if (file.traits.access == ValueAccess::ShapesOnly) json["shapes_only"] = true;
  return json;
}

}  // namespace

std::string File::origin() const {
  const auto torch = environment.find("torch");
  return shortened(backend, 60) +
         (torch == environment.end() ? "" : ", torch " + shortened(torch->second, 30));
}

Json file_to_json(const File& file) {
  Json json = {{"schema", kSchemaVersion},
               {"bagcheck", file.version},
               {"checksum", ""},
               {"seed", file.seed},
               {"backend", backend_to_json(file)}};
  if (const auto& provenance = file.provenance) {
    json["recorded_with"] = {{"flags", provenance->flags},
                             {"expectations", provenance->expectations}};
  }
  json["cases"] = Json::array();
  for (const Entry& entry : file.entries) json["cases"].push_back(entry_to_json(entry));
  json["checksum"] = digest_text(checksum_of(json));
  return json;
}

}  // namespace bagcheck::golden
