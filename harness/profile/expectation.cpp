#include "profile/expectation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "core/tensor_json.hpp"
#include "profile/json_notations.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

Version read_version(const JsonNode& node) {
  const auto version = parse_version(node.string());
  if (!version) node.fail(R"(expected a version such as "2.9.1")");
  return *version;
}

std::string version_text(const Version& version) {
  return fmt::format("{}", fmt::join(version, "."));
}

}  // namespace

template <>
inline constexpr auto kJsonNotation<Version> = std::make_pair(read_version, version_text);

void json_fields(JsonFields& json, Record& seen) {
  json.always_written("failed", seen.failed);
  json.always_written("passed", seen.passed);
  json.optional("bagcheck", seen.version);
  json.on_read([&](const JsonNode&) {
    for (const auto& [key, failure] : Failures(seen.failed)) seen.add_failure("", key, failure);
  });
}

void json_fields(JsonFields& json, Expectation& expectation) {
  const auto one_or_many = [](const auto& values) {
    return values.size() == 1 ? json_of(values.front()) : json_of(values);
  };
  json.required("when", expectation.when);
  json.required("kind", expectation.kinds, {.write = one_or_many});
  json.optional("tensor", expectation.tensors, {.write = one_or_many});
  json.optional("phase", expectation.phase);
  json.optional("up_to", expectation.up_to);
  json.object_if(expectation.torch_from || expectation.torch_below, "torch",
                 [&](JsonFields& range) {
                   range.optional("from", expectation.torch_from);
                   range.optional("below", expectation.torch_below);
                 });
  json.optional("runner", expectation.runner);
  json.optional("frontend", expectation.in_frontend);
  json.required("reason", expectation.reason);
  json.optional("link", expectation.link);
  json.optional("witness", expectation.witness);
  json.optional("seen", expectation.seen);
  json.on_read([&](const JsonNode& node) {
    if (expectation.kinds.empty()) node.at("kind").fail("expected at least one kind");
    if (expectation.up_to && *expectation.up_to < 1) node.at("up_to").fail("expected 1 or more");
    std::erase(expectation.tensors, "");
    expectation.place = node.location();
  });
}

std::optional<Version> parse_version(std::string_view text) {
  Version version{};
  for (int& part : version) {
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), part);
    if (error != std::errc() && &part == version.data()) return std::nullopt;
    text.remove_prefix(static_cast<std::size_t>(rest - text.data()));
    if (!text.starts_with('.')) break;
    text.remove_prefix(1);
  }
  return version;
}

bool Expectation::applies_to(const std::optional<Version>& torch, RunnerKind kind) const {
  if (runner && *runner != kind) return false;
  // A version that cannot be read counts as newer than all known ones.
  if (!torch) return !torch_below;
  return (!torch_from || *torch >= *torch_from) && (!torch_below || *torch < *torch_below);
}

bool Expectation::has_kind(Kind kind) const { return std::ranges::count(kinds, kind) > 0; }

bool Expectation::explains(const Features& features, const Symptom& symptom,
                           std::optional<std::size_t> step) const {
  // Without the guards, a stray access shows as a crash.
  return (has_kind(symptom.kind) || (symptom.kind == Kind::MemoryError && has_kind(Kind::Crash))) &&
         (tensors.empty() || std::ranges::count(tensors, symptom.tensor) > 0) &&
         (!phase || !symptom.phase || phase == symptom.phase) && when.matches(features, step);
}

std::string Expectation::id() const {
  Json json = json_of(*this);
  for (const char* key : {"reason", "link", "witness", "torch"}) json.erase(key);
  return digest_text(digest_of(compact_json(json)));
}

std::vector<Expectation> read_expectations(const JsonNode& file) {
  if (!file.json().is_array()) {
    file.check_schema();
    file.allow_keys({"schema", "expectations"});
  }
  require_fills_to_fit(file);
  return read_list<Expectation>(file.json().is_array() ? file : file.at("expectations"));
}

Json expectations_to_json(const std::vector<Expectation>& expectations) {
  return {{"schema", kSchemaVersion}, {"expectations", json_of(expectations)}};
}

}  // namespace bagcheck
