#include "tests/helpers/samples.hpp"

#include <nlohmann/json.hpp>

#include "core/case_json.hpp"
#include "generate/draw.hpp"
#include "ops/registry.hpp"
#include "query/condition_json.hpp"
#include "shrink/edits.hpp"
#include "shrink/shrink.hpp"
#include "support/errors.hpp"
#include "support/json_node.hpp"

namespace bagcheck::test {
namespace {

template <typename Read>
auto read_text(std::string_view text, Read read) {
  const Json json = parse_json(text, "file.json");
  return read(JsonNode(json, "file.json"));
}

Case changed_case(std::string_view base, std::string_view changes) {
  Json json = parse_json(base, "base");
  json.update(parse_json("{" + std::string(changes) + "}", "changes"));
  return read_case(JsonNode(json, "file.json"));
}

}  // namespace

Case case_from(std::string_view text) { return read_text(text, read_case); }

Profile profile_from(std::string_view text) {
  return read_text(text, [](const JsonNode& node) { return read_profile(node, "/profiles"); });
}

std::vector<Expectation> expectations_from(std::string_view text) {
  return read_text(text, [](const JsonNode& node) { return read_expectations(node); });
}

Report report_from(std::string_view text) {
  return read_text(text, [](const JsonNode& node) { return read_report(node); });
}

Case bag_case(std::string_view changes) {
  return changed_case(R"({"op": "embedding_bag", "input": [0, 2, 1], "offsets": [0, 1],
                          "weight": [[1, 2], [3, 4], [5, 6]], "mode": "sum"})",
                      changes);
}

Case embedding_case(std::string_view changes) {
  return changed_case(
      R"({"op": "embedding", "input": [0, 2, 2], "weight": [[1, 2], [3, 4], [5, 6]]})", changes);
}

Condition when(std::string_view filter) { return parse_filter(filter, "filter"); }

Selection for_plain_backend(Selection selection) {
  for (const char* each : {"call=prepared", "transform=graph_capture", "packed_by=groups"})
    selection.excluded.push_back(when(each));
  return selection;
}

std::string text_of(const Case& test_case) { return compact_json(case_to_json(test_case)); }

std::string text_of(const Report& report) { return pretty_json(report_to_json(report)); }

Features features_for(const Case& test_case) { return features_of(test_case); }

OracleResult oracle_for(const Case& test_case, Accumulator accumulator) {
  return oracle_result_of(test_case, accumulator);
}

Case explored_case(std::uint64_t seed) {
  const OperatorSpec& op = *operators()[seed % 3 == 0 ? 1 : 0];
  Draw draw(seed);
  return draw(op.generator().random_cases(Size::Small)).back();
}

std::vector<Case> relatives_of(const Case& test_case) {
  SplitMix random(0);
  const Editor editor(test_case);
  std::vector<Case> relatives;
  for (const Edits& edits :
       {simplifications(test_case), option_edits(test_case).others, random_edits(test_case, random),
        size_trades(test_case), Edits{make_room, [&](Case& each) { scramble(each, random); }}}) {
    for (const Edit& edit : edits) {
      if (auto other = editor.edited(edit)) relatives.push_back(*std::move(other));
    }
  }
  return relatives;
}

Outcome right_outcome(const Case& test_case) {
  OracleResult oracle = oracle_for(test_case);
  if (oracle.validity.requirement == Requirement::Refuse)
    return {Status::Raised, Phase::Forward, "refused"};
  Outcome outcome;
  for (OracleTensor& expected : oracle.results) {
    for (double& value : expected.values) value = rounded(value, expected.dtype);
    outcome.results.push_back({expected.name, expected.dtype, expected.shape,
                               expected.sparse ? Form::Coo : Form::Dense,
                               std::move(expected.values)});
  }
  return outcome;
}

std::string complaint_of(const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace bagcheck::test
