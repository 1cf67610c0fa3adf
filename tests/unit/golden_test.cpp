#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "golden/diff.hpp"
#include "ops/registry.hpp"
#include "support/errors.hpp"

namespace bagcheck::golden {
namespace {

constexpr double kGoldenNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kGoldenInf = std::numeric_limits<double>::infinity();

PreparedCase golden_case(std::string_view text) {
  const Json json = parse_json(text, "case");
  return PreparedCase(read_case(JsonNode(json, "case")));
}

/// Its output has 2 x 300 elements, each a rounded sum.
PreparedCase large_rounded_sums() {
  return golden_case(R"({"op": "embedding_bag", "mode": "sum", "autograd": "off",
      "input": [[0, 1, 2, 2, 0, 1, 1, 0], [2, 2, 1, 0, 0, 1, 2, 2]],
      "weight": {"shape": [3, 300], "fill": "uniform", "low": 1, "high": 2, "seed": 1}})");
}

Snapshot right_snapshot(const PreparedCase& prepared) {
  Snapshot snapshot;
  for (OracleTensor oracle : prepared.oracle(Accumulator::Own).results) {
    for (double& value : oracle.values) value = rounded(value, oracle.dtype);
    const Form form = oracle.sparse ? Form::Coo : Form::Dense;
    snapshot.results.push_back({{oracle.name, oracle.dtype, oracle.shape, form, oracle.values}});
  }
  return snapshot;
}

std::vector<double>& output_values(Snapshot& snapshot) { return *snapshot.results.front().values; }

double next_float32(double value) { return std::nextafter(static_cast<float>(value), 1e30F); }

File golden_file_of(const PreparedCase& prepared, const Snapshot& snapshot) {
  return {.cases = {{"only", prepared.test_case(), with_summaries(prepared, snapshot)}}};
}

File through_golden_text(const std::string& text) {
  const Json json = parse_json(text, "golden.json");
  return read_golden(JsonNode(json, "golden.json"));
}

Snapshot stored_and_read(const PreparedCase& prepared, const Snapshot& snapshot) {
  return through_golden_text(pretty_json(file_to_json(golden_file_of(prepared, snapshot))))
      .cases.front()
      .snapshot;
}

/// The first difference, or "". It must not depend on whether the new results come from a file.
std::string golden_change(const PreparedCase& prepared, const Snapshot& before,
                          const Snapshot& after, Match match = Match::Bounded) {
  const Snapshot stored = stored_and_read(prepared, before);
  const auto checked = differences(prepared, {stored, {}}, {after, {}}, match);
  const auto diffed =
      differences(prepared, {stored, {}}, {stored_and_read(prepared, after), {}}, match);
  EXPECT_EQ(checked.size(), diffed.size());
  return checked.empty() ? "" : checked.front().detail;
}

TEST(GoldenFile, KeepsEveryValueOfEveryDType) {
  const PreparedCase prepared =
      golden_case(R"({"op": "embedding", "input": [0], "weight": [[1]]})");
  for (std::size_t index = 0; index < names_of<DType>().size(); ++index) {
    const auto dtype = static_cast<DType>(index);
    std::vector<double> values = {0, 1};
    if (is_floating(dtype)) {
      const FloatFormat format = format_of(dtype);
      values = {kGoldenNan,
                -0.0,
                kGoldenInf,
                -kGoldenInf,
                format.largest,
                format.smallest_normal * 2 * format.unit_roundoff,
                0.0,
                rounded(0.1, dtype)};
    }
    const Snapshot snapshot{.results = {{{{}, dtype, {std::ssize(values)}, Form::Dense, values}}}};
    const StoredResult read = stored_and_read(prepared, snapshot).results.at(0);
    EXPECT_EQ(read.dtype, dtype);
    EXPECT_TRUE(std::ranges::equal(*read.values, values, identical)) << name_of(dtype);
  }
}

TEST(GoldenFile, KeepsASparseSumThatItsDTypeCannotHold) {
  const PreparedCase prepared =
      golden_case(R"({"op": "embedding", "input": [0], "weight": [[1]]})");
  const Snapshot snapshot{
      .results = {{{{Role::Gradient, "weight"}, DType::BFloat16, {1, 1}, Form::Coo, {{257.0}}}}}};
  const StoredResult read = stored_and_read(prepared, snapshot).results.at(0);
  EXPECT_EQ(read.form, Form::Coo);
  EXPECT_EQ(*read.values, std::vector{257.0});
}

TEST(GoldenFile, RefusesEveryTruncationAndEveryChangedDigit) {
  const PreparedCase prepared =
      golden_case(R"({"op": "embedding", "input": [1], "weight": [[3], [4.5]]})");
  const std::string text =
      compact_json(file_to_json(golden_file_of(prepared, right_snapshot(prepared))));
  EXPECT_NO_THROW(through_golden_text(text));
  for (std::size_t at = 0; at < text.size(); ++at) {
    EXPECT_THROW(through_golden_text(text.substr(0, at)), InputError) << at;
    if (text[at] < '0' || text[at] > '9') continue;
    std::string edited = text;
    edited[at] = text[at] == '7' ? '8' : '7';
    EXPECT_THROW(through_golden_text(edited), InputError) << edited;
  }
}

TEST(GoldenFile, ChecksumIgnoresSpellingButNotTheSignOfZeroOrTheEndOfASeed) {
  const auto checksum = [](std::string_view text) { return checksum_of(parse_json(text, "")); };
  EXPECT_EQ(checksum(R"({"a": [1, 1e17], "b": "A"})"),
            checksum(R"({"b": "\u0041", "a": [1.0, 100000000000000000]})"));
  EXPECT_NE(checksum("[0]"), checksum("[-0.0]"));
  EXPECT_NE(checksum("[18446744073709551614]"), checksum("[18446744073709551615]"));
}

TEST(GoldenSummary, NamesAnyOneChangedElementOfARightResult) {
  const PreparedCase prepared = large_rounded_sums();
  Snapshot before = right_snapshot(prepared);
  // No longer the oracle's own values, which a digest would give away.
  output_values(before)[7] = next_float32(output_values(before)[7]);
  ASSERT_FALSE(stored_and_read(prepared, before).results.front().values);
  for (const std::size_t flat : {0, 63, 64, 299, 599}) {
    Snapshot after = before;
    output_values(after)[flat] = rounded(output_values(after)[flat] + 1e-4, DType::Float32);
    EXPECT_TRUE(
        golden_change(prepared, before, after).starts_with(element_label({}, flat, {2, 300})));
  }
}

TEST(GoldenSummary, LetsRoundingThroughUnlessExact) {
  const PreparedCase prepared = large_rounded_sums();
  const Snapshot before = right_snapshot(prepared);
  Snapshot after = before;
  output_values(after)[301] = next_float32(output_values(after)[301]);
  EXPECT_EQ(golden_change(prepared, before, after), "");
  EXPECT_TRUE(golden_change(prepared, before, after, Match::Exact).starts_with("output[1, 1] is "));
  EXPECT_TRUE(
      golden_change(prepared, after, before, Match::Exact).starts_with("output has the digest"));
}

TEST(GoldenSummary, SeesChangesInAResultThatIsWrongThroughout) {
  const PreparedCase prepared = large_rounded_sums();
  Snapshot before = right_snapshot(prepared);
  for (double& value : output_values(before)) value = -value;
  output_values(before)[520] = kGoldenNan;
  const auto change_by = [&](auto edit) {
    Snapshot after = before;
    edit(output_values(after));
    return golden_change(prepared, before, after);
  };
  const std::string block = "from output[1, 212] to output[1, 275], ";
  EXPECT_EQ(change_by([](auto& all) { std::ranges::transform(all, all.begin(), next_float32); }),
            "");
  EXPECT_TRUE(change_by([](auto& all) { all[5] = 1; }).starts_with("output[0, 5] is 1, was -"));
  EXPECT_TRUE(change_by([](auto& all) { all[530] += 0x1p-9; }).starts_with(block));
  EXPECT_TRUE(change_by([](auto& all) { std::swap(all[513], all[570]); }).starts_with(block));
  EXPECT_EQ(change_by([](auto& all) { all[520] = kGoldenInf; }),
            block + "other elements are NaN or infinite");
  EXPECT_TRUE(
      golden_change(prepared, before, right_snapshot(prepared)).starts_with("output[0, 0] is "));
}

TEST(GoldenDifference, AnotherWinnerOfATieAgreesUnlessExact) {
  const PreparedCase prepared = golden_case(
      R"({"op": "embedding_bag", "mode": "max", "input": [[0, 1]], "weight": [[2], [2]]})");
  Snapshot first = right_snapshot(prepared);
  Snapshot second = first;
  first.results.back().values = {1, 0};
  second.results.back().values = {0, 1};
  EXPECT_EQ(golden_change(prepared, first, second), "");
  EXPECT_EQ(golden_change(prepared, first, second, Match::Exact),
            "weight.grad[0, 0] is 0, was 1; 2 of 2 elements differ");
}

TEST(GoldenDifference, SeesChangesOtherThanValues) {
  const PreparedCase prepared =
      golden_case(R"({"op": "embedding", "input": [0], "weight": [[-0.0]], "sparse": true})");
  const Snapshot before = right_snapshot(prepared);
  const auto change_by = [&](auto edit) {
    Snapshot after = before;
    edit(after);
    return golden_change(prepared, before, after);
  };
  EXPECT_EQ(change_by([](Snapshot& now) { output_values(now)[0] = 0; }),
            "output[0, 0] is 0, was -0");
  EXPECT_EQ(change_by([](Snapshot& now) { now.results[0].shape = {1}; }),
            "output has the shape [1], had [1, 1]");
  EXPECT_EQ(change_by([](Snapshot& now) { now.results[0].dtype = DType::Float16; }),
            "output is float16, was float32");
  EXPECT_EQ(change_by([](Snapshot& now) { now.results[1].form = Form::Dense; }),
            "weight.grad is dense, was coo");
  EXPECT_EQ(change_by([](Snapshot& now) { now.results.pop_back(); }),
            "weight.grad[0, 0] is 0, was 1");
  EXPECT_EQ(change_by([](Snapshot& now) { now = {Status::Raised, Phase::Backward}; }),
            "the call raises in backward now, and returns in the old results");
  EXPECT_EQ(change_by([](Snapshot& now) {
              now.results.push_back(
                  {{{Role::InputAfter, "input"}, DType::Int64, {1}, Form::Dense, {{5.0}}}});
            }),
            "afterwards input[0] is 5, was 0");
}

TEST(GoldenDiff, MatchesCasesByContent) {
  const auto stored_case = [](const std::string& id, std::string_view text) {
    const PreparedCase prepared = golden_case(text);
    return GoldenCase{id, prepared.test_case(), right_snapshot(prepared)};
  };
  const GoldenCase listed =
      stored_case("a", R"({"op": "embedding", "input": [0], "weight": [[1]]})");
  const GoldenCase filled = stored_case("b", R"({"op": "embedding", "name": "b", "input": [0],
                                      "weight": {"shape": [1, 1], "fill": "ones"}})");
  const GoldenCase gone = stored_case("c", R"({"op": "embedding", "input": [0], "weight": [[2]]})");
  const GoldenCase come = stored_case("c", R"({"op": "embedding", "input": [0], "weight": [[3]]})");
  const FileDiff diff =
      diff_files({.cases = {listed, gone}}, {.cases = {come, filled, listed}}, Match::Exact);
  EXPECT_EQ(diff.same, 1);
  EXPECT_EQ(diff.changed, 0);
  EXPECT_EQ(diff.removed, std::vector<std::string>{"c"});
  EXPECT_EQ(diff.added, (std::vector<std::string>{"c", "a"}));
}

}  // namespace
}  // namespace bagcheck::golden
