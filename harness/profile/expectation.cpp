#include "profile/expectation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "core/tensor_json.hpp"
#include "query/condition_json.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

std::optional<Version> read_version(const JsonNode& range, std::string_view key) {
  const auto node = range.find(key);
  if (!node) return std::nullopt;
  const auto version = parse_version(node->string());
  if (!version) node->fail(R"(expected a version such as "2.9.1")");
  return version;
}

Expectation read_expectation(const JsonNode& node, const CaseReader& read_case) {
  node.allow_keys({"when", "kind", "tensor", "phase", "reason", "link", "witness", "torch",
                   "runner", "frontend", "seen"});
  Expectation entry;
  entry.when = read_condition(node.at("when"));
  for (const JsonNode& kind : node.at("kind").one_or_many()) {
    entry.kinds.push_back(kind.choice<Kind>("kind"));
  }
  if (entry.kinds.empty()) node.at("kind").fail("expected at least one kind");
  entry.tensors = node.strings("tensor");
  std::erase(entry.tensors, "");
  if (const auto phase = node.find("phase")) entry.phase = phase->choice<Phase>("phase");
  entry.reason = node.at("reason").string();
  entry.link = node.string_or_empty("link");
  if (const auto witness = node.find("witness")) entry.witness = read_case(*witness);
  if (const auto range = node.find("torch")) {
    range->allow_keys({"from", "below"});
    entry.torch_from = read_version(*range, "from");
    entry.torch_below = read_version(*range, "below");
  }
  if (const auto runner = node.find("runner")) entry.runner = runner->choice<RunnerKind>("runner");
  entry.in_frontend = node.flag("frontend");
  if (const auto seen = node.find("seen")) {
    seen->allow_keys({"failed", "passed"});
    entry.seen = {read_failures(*seen, "failed"), read_keys(*seen, "passed")};
  }
  entry.place = node.location();
  return entry;
}

Json expectation_to_json(const Expectation& entry) {
  const auto version_text = [](const Version& version) {
    return fmt::format("{}", fmt::join(version, "."));
  };
  Json kinds = Json::array();
  for (const Kind kind : entry.kinds) kinds.push_back(name_of(kind));
  Json json = {{"when", condition_to_json(entry.when)},
               {"kind", kinds.size() == 1 ? kinds.front() : kinds}};
  if (entry.tensors.size() == 1) json["tensor"] = entry.tensors.front();
  if (entry.tensors.size() > 1) json["tensor"] = entry.tensors;
  if (entry.phase) json["phase"] = name_of(*entry.phase);
  if (entry.torch_from) json["torch"]["from"] = version_text(*entry.torch_from);
  if (entry.torch_below) json["torch"]["below"] = version_text(*entry.torch_below);
  if (entry.runner) json["runner"] = name_of(*entry.runner);
  if (entry.in_frontend) json["frontend"] = true;
  json["reason"] = entry.reason;
  if (!entry.link.empty()) json["link"] = entry.link;
  if (entry.witness) json["witness"] = case_to_json(*entry.witness);
  if (!entry.seen.empty()) {
    json["seen"] = {{"failed", failures_to_json(entry.seen.failed)},
                    {"passed", keys_text(entry.seen.passed)}};
  }
  return json;
}

}  // namespace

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

bool Expectation::explains(const Features& features, const Symptom& symptom) const {
  return has_kind(symptom.kind) &&
         (tensors.empty() || std::ranges::count(tensors, symptom.tensor) > 0) &&
         (!phase || !symptom.phase || phase == symptom.phase) && when.matches(features);
}

std::string Expectation::id() const {
  Json json = expectation_to_json(*this);
  for (const char* key : {"reason", "link", "witness", "torch"}) json.erase(key);
  return digest_text(digest_of(compact_json(json)));
}

std::vector<Expectation> read_expectations(const JsonNode& file, const CaseReader& read_case) {
  if (!file.json().is_array()) {
    file.check_schema();
    file.allow_keys({"schema", "expectations"});
  }
  require_fills_to_fit(file);
  std::vector<Expectation> entries;
  for (const JsonNode& node : (file.json().is_array() ? file : file.at("expectations")).items()) {
    entries.push_back(read_expectation(node, read_case));
  }
  return entries;
}

Json expectations_to_json(const std::vector<Expectation>& expectations) {
  Json entries = Json::array();
  for (const Expectation& entry : expectations) entries.push_back(expectation_to_json(entry));
  return {{"schema", kSchemaVersion}, {"expectations", entries}};
}

}  // namespace bagcheck
