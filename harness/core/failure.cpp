#include "core/failure.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace bagcheck {
namespace {

/// [kind, tensor or phase, sum, tolerance, marks, repeat], without the defaults at its end.
Json mode_to_json(const FailureMode& mode) {
  const auto& [sum, tolerance, marks] = mode.fingerprint;
  Json json = Json::array({name_of(mode.symptom.kind), mode.symptom.site(), number_to_json(sum),
                           number_to_json(tolerance), marks});
  if (mode.repeat != Repeat::Always) json.push_back(name_of(mode.repeat));
  while (json.back() == 0) json.erase(json.size() - 1);
  return json;
}

FailureMode read_failure_mode(const JsonNode& node) {
  FailureMode mode{{node.item(0).choice<Kind>("kind")}};
  if (mode.symptom.kind == Kind::UnexpectedError || mode.symptom.kind == Kind::Fallback) {
    mode.symptom.phase = node.item(1).choice<Phase>("phase");
  } else {
    mode.symptom.tensor = node.item(1).string();
  }
  const std::size_t size = node.json().size();
  if (size > 2) mode.fingerprint.sum = node.item(2).number();
  if (size > 3) mode.fingerprint.tolerance = node.item(3).number();
  if (size > 4) mode.fingerprint.marks = node.item(4).integer(0, UINT32_MAX);
  if (size > 5) mode.repeat = node.item(5).choice<Repeat>("repeat");
  if (size > 6) node.fail("expected at most 6 items");
  return mode;
}

}  // namespace

bool Fingerprint::agrees_with(const Fingerprint& other) const {
  return marks == other.marks &&
         (sum == other.sum || std::abs(sum - other.sum) <= tolerance + other.tolerance);
}

const FailureMode* find_mode(const Failure& failure, const Symptom& symptom) {
  const auto found = std::ranges::find(failure, symptom, &FailureMode::symptom);
  return found == failure.end() ? nullptr : &*found;
}

Json failure_to_json(const Failure& failure) {
  Json json = Json::array();
  for (const FailureMode& mode : failure) json.push_back(mode_to_json(mode));
  return json;
}

Failure read_failure(std::span<const JsonNode> modes) {
  Failure failure;
  for (const JsonNode& mode : modes) failure.push_back(read_failure_mode(mode));
  return failure;
}

Json failures_to_json(const Failures& failures) {
  Json json = Json::array();
  for (const auto& [key, failure] : failures) {
    Json row = failure_to_json(failure);
    row.insert(row.begin(), key_text(key));
    json.push_back(std::move(row));
  }
  return json;
}

Failures read_failures(const JsonNode& node) {
  Failures failures;
  for (const JsonNode& row : node.items()) {
    const std::vector<JsonNode> items = row.items();
    if (items.size() < 2) row.fail("expected a case's key, and how the case failed");
    failures[read_key(items.front())] = read_failure(std::span(items).subspan(1));
  }
  return failures;
}

}  // namespace bagcheck
