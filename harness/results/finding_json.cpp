#include <nlohmann/json.hpp>

#include "core/values_json.hpp"
#include "query/condition_json.hpp"
#include "results/finding.hpp"

namespace bagcheck {
namespace {

Json element_to_json(const ElementEvidence& element, DType dtype) {
  Json json = {{"index", shape_to_json(element.index)},
               {"expected", number_to_json(element.expected)}};
  if (element.bound != 0) json["bound"] = number_to_json(element.bound);
  if (element.cpu) json["cpu"] = number_to_json(shortest(*element.cpu, dtype));
  if (element.actual) json["actual"] = number_to_json(shortest(*element.actual, dtype));
  if (element.differs) json["differs"] = true;
  return json;
}

Json evidence_to_json(const Evidence& evidence) {
  Json tensors = Json::array();
  for (const TensorEvidence& tensor : evidence.tensors) {
    Json elements = Json::array();
    for (const auto& element : tensor.elements) {
      elements.push_back(element_to_json(element, tensor.dtype));
    }
    tensors.push_back({{"label", tensor.label},
                       {"dtype", name_of(tensor.dtype)},
                       {"shape", shape_to_json(tensor.shape)},
                       {"differing", tensor.differing},
                       {"elements", elements}});
  }
  Json json = {{"expected", evidence.expected}, {"cpu", evidence.cpu}, {"actual", evidence.actual}};
  if (evidence.step) json["step"] = name_of(*evidence.step);
  if (!evidence.error.empty()) json["error"] = evidence.error;
  if (!evidence.operators.empty()) json["operators"] = evidence.operators;
  json["tensors"] = std::move(tensors);
  return json;
}

ElementEvidence read_element_evidence(const JsonNode& node) {
  node.allow_keys({"index", "expected", "bound", "cpu", "actual", "differs"});
  ElementEvidence element{{}, node.at("expected").number()};
  for (const JsonNode& coordinate : node.at("index").items()) {
    element.index.push_back(coordinate.count());
  }
  if (const auto bound = node.find("bound")) element.bound = bound->number();
  if (const auto cpu = node.find("cpu")) element.cpu = cpu->number();
  if (const auto actual = node.find("actual")) element.actual = actual->number();
  element.differs = node.flag("differs");
  return element;
}

TensorEvidence read_tensor_evidence(const JsonNode& node) {
  node.allow_keys({"label", "dtype", "shape", "differing", "elements"});
  return {node.at("label").string(), node.at("dtype").choice<DType>("dtype"),
          read_shape(node.at("shape")), node.at("differing").count(),
          node.list("elements", read_element_evidence)};
}

Evidence read_evidence(const JsonNode& node) {
  node.allow_keys({"expected", "cpu", "actual", "step", "error", "operators", "tensors"});
  Evidence evidence{node.at("expected").string(), node.at("cpu").string(),
                    node.at("actual").string(), node.list("tensors", read_tensor_evidence),
                    node.string_or_empty("error")};
  if (const auto step = node.find("step")) evidence.step = step->choice<Step>("step");
  evidence.operators = node.strings("operators");
  evidence.put_wrong_first();
  return evidence;
}

}  // namespace

Json finding_to_json(const Finding& finding) {
  const Symptom& symptom = finding.symptom;
  Json json = {{"id", finding.id},
               {"op", finding.op()},
               {"kind", name_of(symptom.kind)},
               {"tensor", symptom.tensor.empty() ? Json() : Json(symptom.tensor)}};
  if (symptom.phase) json["phase"] = name_of(*symptom.phase);
  json["summary"] = finding.summary();
  json["detail"] = finding.detail;
  json["count"] = finding.count;
  if (finding.not_run > 0) json["not_run"] = finding.not_run;
  json["expected"] = finding.expected;
  if (finding.inherited) json["inherited"] = true;
  if (!finding.expectation.empty()) json["expectation"] = finding.expectation;
  if (finding.expected) json["reason"] = finding.reason;
  if (!finding.link.empty()) json["link"] = finding.link;
  if (finding.is_new) json["new"] = *finding.is_new;
  if (finding.changed) json["changed"] = true;
  if (finding.fix) json["fix"] = true;
  json["stable"] = finding.stable;
  if (finding.by_chance) json["by_chance"] = true;
  json["trigger"] = condition_to_json(finding.trigger);
  json["scope"] = condition_to_json(finding.scope);
  for (const Kind kind : finding.also) json["also"].push_back(name_of(kind));
  if (!finding.named_cases.empty()) json["named_cases"] = finding.named_cases;
  json["case"] = case_to_json(finding.example);
  json["repro"] = finding.repro;
  if (!finding.accept.empty()) json["accept"] = finding.accept;
  if (!finding.log.empty()) json["stderr"] = finding.log;
  json["evidence"] = evidence_to_json(finding.evidence);
  json["features"] = features_to_json(finding.features);
  if (!finding.failures.empty()) json["failures"] = failures_to_json(finding.failures);
  return json;
}

Finding read_finding(const JsonNode& node, const CaseReader& read_case) {
  node.allow_keys({"id",      "op",    "kind",    "tensor",   "phase",     "summary",
                   "detail",  "count", "not_run", "expected", "inherited", "reason",
                   "link",    "new",   "trigger", "scope",    "also",      "named_cases",
                   "case",    "repro", "stderr",  "evidence", "features",  "expectation",
                   "changed", "fix",   "accept",  "stable",   "by_chance", "failures"});
  Finding finding;
  finding.id = node.at("id").string();
  finding.symptom = {node.at("kind").choice<Kind>("kind"), node.string_or_empty("tensor")};
  if (const auto phase = node.find("phase")) finding.symptom.phase = phase->choice<Phase>("phase");
  finding.trigger = read_condition(node.at("trigger"));
  finding.scope = read_condition(node.at("scope"));
  finding.detail = node.string_or_empty("detail");
  finding.count = node.at("count").count();
  if (const auto not_run = node.find("not_run")) finding.not_run = not_run->count();
  for (const Kind kind :
       node.list("also", [](const JsonNode& each) { return each.choice<Kind>("kind"); })) {
    finding.also.insert(kind);
  }
  for (const std::string& name : node.strings("named_cases")) finding.named_cases.insert(name);
  finding.expected = node.at("expected").boolean();
  finding.inherited = node.flag("inherited");
  finding.reason = node.string_or_empty("reason");
  finding.link = node.string_or_empty("link");
  if (const auto is_new = node.find("new")) finding.is_new = is_new->boolean();
  finding.example = read_case(node.at("case"));
  finding.expectation = node.string_or_empty("expectation");
  finding.changed = node.flag("changed");
  finding.fix = node.flag("fix");
  finding.accept = node.string_or_empty("accept");
  finding.stable = node.find("stable") ? node.flag("stable") : !finding.is_intermittent();
  finding.by_chance = node.flag("by_chance") || finding.is_intermittent();
  finding.failures = read_failures(node, "failures");
  finding.features = read_features(node.at("features"));
  finding.evidence = read_evidence(node.at("evidence"));
  finding.log = node.string_or_empty("stderr");
  finding.repro = node.string_or_empty("repro");
  return finding;
}

}  // namespace bagcheck
