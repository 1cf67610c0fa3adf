#include "profile/json_notations.hpp"
#include "results/finding.hpp"

namespace bagcheck {

void json_fields(JsonFields& json, ElementEvidence& element) {
  // The limits on a shape do not hold for an index.
  const auto read_index = [](const JsonNode& node) {
    const auto coordinates = read_list<std::int64_t>(node);
    return Shape(coordinates.begin(), coordinates.end());
  };
  json.required("index", element.index, {.read = read_index});
  json.required("expected", element.expected);
  json.optional("bound", element.bound);
  json.optional("cpu", element.cpu);
  json.optional("actual", element.actual);
  json.optional("differs", element.differs);
}

void json_fields(JsonFields& json, TensorEvidence& tensor) {
  const auto with_fewest_digits = [&](std::vector<ElementEvidence> elements) {
    for (ElementEvidence& element : elements) {
      if (element.cpu) element.cpu = shortest(*element.cpu, tensor.dtype);
      if (element.actual) element.actual = shortest(*element.actual, tensor.dtype);
    }
    return json_of(elements);
  };
  json.required("label", tensor.label);
  json.required("dtype", tensor.dtype);
  json.required("shape", tensor.shape);
  json.required("differing", tensor.differing);
  json.always_written("elements", tensor.elements, {.write = with_fewest_digits});
}

void json_fields(JsonFields& json, Evidence& evidence) {
  json.required("expected", evidence.expected);
  json.required("cpu", evidence.cpu);
  json.required("actual", evidence.actual);
  json.optional("step", evidence.step);
  json.optional("error", evidence.error);
  json.optional("operators", evidence.operators);
  json.always_written("tensors", evidence.tensors);
  json.on_read([&](const JsonNode&) { evidence.put_wrong_first(); });
}

void json_fields(JsonFields& json, Slowdown& slowdown) {
  json.required("factor", slowdown.factor);
  json.required("seconds", slowdown.seconds);
  json.required("against_seconds", slowdown.against_seconds);
  json.optional("twin", slowdown.twin);
}

void json_fields(JsonFields& json, Finding& finding) {
  const auto null_if_empty = [](const std::string& text) {
    return text.empty() ? Json() : Json(text);
  };
  json.required("id", finding.id);
  json.derived("op", [&] { return finding.op(); });
  json.required("kind", finding.symptom.kind);
  json.always_written("tensor", finding.symptom.tensor, {.write = null_if_empty});
  json.optional("phase", finding.symptom.phase);
  json.derived("summary", [&] { return finding.summary(); });
  json.always_written("detail", finding.detail);
  json.required("count", finding.count);
  json.optional("not_run", finding.not_run);
  json.required("expected", finding.expected);
  json.optional("inherited", finding.inherited);
  json.optional("expectation", finding.expectation);
  json.written_if(finding.expected, "reason", finding.reason);
  json.optional("link", finding.link);
  json.optional("new", finding.is_new);
  json.optional("changed", finding.changed);
  json.optional("fix", finding.fix);
  json.always_written("stable", finding.stable);
  json.optional("by_chance", finding.by_chance);
  json.optional("cut_short", finding.cut_short);
  json.required("trigger", finding.trigger);
  json.required("scope", finding.scope);
  json.optional("also", finding.also, {.noun = "kind"});
  json.optional("named_cases", finding.named_cases);
  json.required("case", finding.example);
  json.always_written("repro", finding.repro);
  json.optional("slowdown", finding.slowdown);
  json.optional("accept", finding.accept);
  json.optional("stderr", finding.log);
  json.required("evidence", finding.evidence);
  json.required("features", finding.features);
  json.optional("failures", finding.failures);
  // Reports of 0.2.0 say only of the whole finding how it repeats, and those of 0.1.0 not even
  // that.
  json.on_read([&](const JsonNode& node) {
    if (!node.find("stable")) finding.stable = !finding.is_intermittent();
    finding.by_chance = finding.by_chance || finding.is_intermittent();
    const auto is_marked = [](const auto& each) {
      return std::ranges::count(each.second, Repeat::Always, &FailureMode::repeat) <
             std::ssize(each.second);
    };
    if (finding.stable || std::ranges::any_of(finding.failures, is_marked)) return;
    for (auto& [key, failure] : finding.failures) {
      for (FailureMode& mode : failure) {
        mode.repeat = finding.by_chance ? Repeat::Sometimes : Repeat::OtherValues;
      }
    }
  });
}

}  // namespace bagcheck
