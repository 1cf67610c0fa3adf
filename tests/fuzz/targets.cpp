#include "tests/fuzz/targets.hpp"

#include <fmt/format.h>
#include <rapidcheck/Seq.h>
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "gate/baseline.hpp"
#include "gate/draft.hpp"
#include "gate/merge.hpp"
#include "golden/diff.hpp"
#include "golden/record.hpp"
#include "judge/assessment.hpp"
#include "judge/evidence.hpp"
#include "ops/registry.hpp"
#include "query/condition_text.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/resources.hpp"
#include "tests/helpers/fake_backend.hpp"
#include "tests/helpers/replies.hpp"

namespace bagcheck::test {
namespace {

void demand(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string("it is not true that ") + claim);
}

/// Whether the file asks for a tensor that is allowed but takes seconds to fill. Those past the
/// limit stay in, as refusing them is the reader's job.
bool asks_for_much(const Json& json) {
  if (!json.is_structured()) return false;
  for (const char* key : {"shape", "strides", "storage_offset"}) {
    if (!json.contains(key)) continue;
    double extent = 1;
    for (const Json& size : json[key]) {
      const double factor = size.is_number() ? std::max(size.get<double>(), 1.0) : 1;
      extent = std::string_view(key) == "shape" ? extent * factor : std::max(extent, factor);
    }
    if (extent > 20'000 && extent <= limits::kElements) return true;
  }
  return std::any_of(json.begin(), json.end(), asks_for_much);
}

/// Only reading may refuse: an InputError from `use` means that the harness cannot read its own.
template <auto read, auto use>
bool accepts_file(std::string_view bytes) {
  std::optional<decltype(read(bytes))> value;
  try {
    if (asks_for_much(parse_json(bytes, "file.json"))) return false;
    value = read(bytes);
  } catch (const InputError&) {
    return false;
  }
  use(*value);
  return true;
}

std::vector<std::string> shipped_files(std::string_view folder) {
  std::vector<std::string> files;
  for (const Resource& each : resources()) {
    if (each.path.starts_with(folder)) files.emplace_back(each.content);
  }
  return files;
}

void use_case(const Case& test_case) {
  const OperatorSpec& op = operator_of(test_case);
  if (op.largest_result(test_case) > 20'000) return;
  demand(case_from(text_of(test_case)) == test_case, "a case reads back as it was written");
  const PreparedCase prepared(test_case);
  demand(compare(prepared, right_outcome(test_case), {}).discrepancies.empty(),
         "the oracle's own values are right");
  prepared.oracle(Accumulator::Float32);
  if (element_count(test_case) > 24 || op.largest_result(test_case) > 64) return;
  for (const Case& other : relatives_of(test_case)) oracle_for(other);
  for (const std::optional<Case>& lookalike : op.lookalikes(test_case)) {
    if (lookalike) oracle_for(*lookalike);
  }
}

std::vector<std::string> case_seeds() {
  std::vector<std::string> seeds = shipped_files("cases/");
  for (std::uint64_t seed = 0; seed < 40; ++seed) seeds.push_back(text_of(explored_case(seed)));
  seeds.push_back(text_of(embedding_case(
      R"("skipped_rows": 9, "after": [{"op": "embedding", "input": 0, "weight": [["nan"]]}])")));
  return seeds;
}

void use_condition(const Condition& condition) {
  condition_words(condition);
  demand(when(filter_text(condition)) == condition, "a filter reads back as it was written");
}

void use_profile(const Profile& profile) {
  pretty_json(launch_to_json(profile.launch));
  std::ranges::for_each(profile.capabilities.unsupported, use_condition);
  std::ranges::for_each(profile.capabilities.require_native, use_condition);
}

std::vector<std::string> profile_seeds() {
  std::vector<std::string> seeds = shipped_files("runners/profiles/");
  seeds.emplace_back(R"({"name": "mine", "python": "venv/bin/python", "import": ["m.py"], // note
    "entry": "e", "hooks": "h", "command": ["valgrind"], "env": {"A": 1}, "timeout": 1.5, "cases": 9,
    "capabilities": {"dtypes": ["half"], "accumulator": "float32", "sparse_gradient": "dense",
      "unsupported": [{"rows": {"above": 8}, "mode": {"not": "max"}}, "mode=sum|max,!sparse,bags<=3"],
      "require_native": {"padding_idx": true, "norm_type": [1, "inf"]},}})");
  return seeds;
}

void use_expectations(const std::vector<Expectation>& entries) {
  const std::string text = pretty_json(expectations_to_json(entries));
  demand(pretty_json(expectations_to_json(expectations_from(text))) == text,
         "expectations read back as they were written");
  for (const Expectation& entry : entries) use_condition(entry.when);
}

std::vector<std::string> expectations_seeds() { return shipped_files("golden/expectations/"); }

void use_report(const Report& report) {
  Report again = report_from(text_of(report));
  apply_baseline(report, again, {});
  conclude(again);
  for (const BackendReport& backend : report.backends) draft_expectations(report, backend);
  complaint_of([&] { merge_shards({{"file.json", report}}); });
}

std::vector<std::string> report_seeds() {
  std::vector<std::string> seeds;
  for (const Kind kind : {Kind::WrongGradient, Kind::Crash, Kind::Fallback}) {
    FakeBackend backend{{planted(kind, "embedding_bag")}};
    backend.profile.shrink_attempts = 20;
    Report report = backend.run(2);
    report.coverage = Coverage{{2, 1}, {0, 0}, {"a hole"}};
    seeds.push_back(compact_json(report_to_json(report)));
  }
  return seeds;
}

/// With the checksum put right, as otherwise no changed file would get past it.
golden::File resealed_golden_from(std::string_view text) {
  Json json = parse_json(text, "file.json");
  if (json.is_object()) json["checksum"] = fmt::format("{:016x}", golden::checksum_of(json));
  return golden::read_golden(JsonNode(json, "file.json"));
}

void use_golden(const golden::File& file) {
  golden::File right = file;
  for (golden::GoldenCase& entry : right.cases) {
    if (operator_of(entry.test_case).largest_result(entry.test_case) > 20'000) return;
    entry.snapshot =
        golden::snapshot_of(PreparedCase(entry.test_case), right_outcome(entry.test_case));
  }
  const golden::File again = resealed_golden_from(compact_json(golden::file_to_json(file)));
  demand(golden::diff_files(file, again, golden::Match::Exact).empty(),
         "a golden file reads back as it was written");
  golden::diff_text(golden::diff_files(file, right, golden::Match::Bounded));
}

std::vector<std::string> golden_seeds() {
  const Case summarised =
      embedding_case(R"("input": [0, 1], "weight": {"shape": [2, 100], "fill": "arange"})");
  std::vector<std::string> seeds;
  for (const Case& test_case : {summarised, bag_case(R"("sparse": true, "max_norm": 4)"),
                                bag_case(R"("mode": "max")"), bag_case(R"("offsets": [1])")}) {
    FakeBackend backend{{planted(Kind::WrongOutput, "embedding")}};
    Session session({backend.profile}, backend.factory(), {});
    const golden::Recording recording =
        golden::record(session, {{.source = Source::Named}, {test_case}}, {});
    seeds.push_back(compact_json(golden::file_to_json(recording.file)));
  }
  return seeds;
}

/// The first byte of an input picks the case that the rest answers.
const std::array<PreparedCase, 3>& answered_trials() {
  static const std::array cases = {
      PreparedCase(bag_case(R"("sparse": true, "per_sample_weights": [1, 2, 3], "max_norm": 4)")),
      PreparedCase(embedding_case(R"("sparse": true, "skipped_rows": 2)")),
      PreparedCase(bag_case(R"("mode": "max",
          "weight": {"values": [[1], [2], [2]], "dtype": "half", "strides": [2, 1]})"))};
  return cases;
}

bool accepts_reply(std::string_view bytes) {
  if (bytes.empty()) return false;
  const PreparedCase& prepared =
      answered_trials()[static_cast<unsigned char>(bytes[0]) % answered_trials().size()];
  try {
    const Outcome outcome = decoded_reply(bytes.substr(1), prepared.call());
    assess(prepared, outcome, {}, [&] { return &outcome; });
    gather_evidence(prepared, Accumulator::Own, outcome, &outcome);
    observation_of(prepared, outcome);
  } catch (const protocol::ProtocolError&) {
    return false;
  }
  return true;
}

std::vector<std::string> reply_seeds() {
  std::vector<std::string> seeds;
  char choice = 0;
  for (const PreparedCase& prepared : answered_trials()) {
    Outcome outcome = right_outcome(prepared.test_case());
    outcome.results.push_back({{Role::InputAfter, "input"},
                               DType::Int64,
                               {3},
                               Form::Dense,
                               std::vector<double>{0, 2, 1}});
    seeds.push_back(choice++ + reply_frame(outcome));
  }
  return seeds;
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr std::array kTargets = {
      FuzzTarget{"case", accepts_file<case_from, use_case>, case_seeds},
      FuzzTarget{"profile", accepts_file<profile_from, use_profile>, profile_seeds},
      FuzzTarget{"expectations", accepts_file<expectations_from, use_expectations>,
                 expectations_seeds},
      FuzzTarget{"report", accepts_file<report_from, use_report>, report_seeds},
      FuzzTarget{"golden", accepts_file<resealed_golden_from, use_golden>, golden_seeds},
      FuzzTarget{"reply", accepts_reply, reply_seeds}};
  return kTargets;
}

const FuzzTarget& fuzz_target(std::string_view name) {
  const auto found = std::ranges::find(fuzz_targets(), name, &FuzzTarget::name);
  if (found == fuzz_targets().end()) {
    throw std::invalid_argument("no fuzz target " + std::string(name));
  }
  return *found;
}

}  // namespace bagcheck::test
