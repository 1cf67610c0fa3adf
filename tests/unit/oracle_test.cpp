#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "catalog/catalog.hpp"
#include "core/values_json.hpp"
#include "judge/compare.hpp"
#include "ops/lookup/oracle/oracle.hpp"
#include "ops/lookup/reshape.hpp"
#include "support/json_node.hpp"
#include "support/limits.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/family_checks.hpp"

namespace bagcheck::test {
namespace {

void expect_result(const OracleTensor& result, const JsonNode& right, double tolerance) {
  const NestedValues nested = right.json().is_object()
                                  ? NestedValues{read_shape(right.at("shape")), {}}
                                  : read_values(right, DType::Float64);
  ASSERT_EQ(shape_text(result.shape), shape_text(nested.shape));
  for (std::size_t flat = 0; flat < nested.values.size(); ++flat) {
    EXPECT_NEAR(result.values[flat], nested.values[flat], tolerance) << "at " << flat;
    EXPECT_NE(result.tolerance_at(flat), kUnspecified) << "at " << flat;
  }
}

/// `right` has the form of the entries of reported_results.json.
void expect_results(const Case& test_case, const Json& right,
                    Accumulator accumulator = Accumulator::Own) {
  static const std::map<std::string, ResultName> names = {
      {"output", {}},
      {"grad_weight", {Role::Gradient, "weight"}},
      {"grad_per_sample_weights", {Role::Gradient, "per_sample_weights"}},
      {"weight_after", {Role::InputAfter, "weight"}}};
  SCOPED_TRACE(text_of(test_case));
  const OracleResult oracle = oracle_for(test_case, accumulator);
  const bool refused = right == "error";
  ASSERT_EQ(oracle.validity.requirement, refused ? Requirement::Refuse : Requirement::Compute);
  if (refused) return;
  EXPECT_EQ(oracle.results.size(), right.size());
  // The right values leave out the 1e-7 that max_norm adds to a norm.
  const double tolerance = right.contains("weight_after") ? 1e-6 : 0;
  const JsonNode results(right, "the right results");
  for (const auto& [key, values] : results.members()) {
    SCOPED_TRACE(key);
    if (key == "output_shape") {
      EXPECT_EQ(shape_text(oracle.find({})->shape), shape_text(read_shape(values)));
      continue;
    }
    ASSERT_NE(oracle.find(names.at(key)), nullptr);
    expect_result(*oracle.find(names.at(key)), values, tolerance);
  }
}

void expect_examples(Case (*make)(std::string_view), std::initializer_list<Example> examples) {
  for (const auto& [given, expected] : examples) {
    expect_results(make(given), parse_json("{" + std::string(expected) + "}", "expected"));
  }
}

Case bag_with_upstream(std::string_view changes) {
  return bag_case(R"("grad_output": [[1, 2], [3, 4]], )" + std::string(changes));
}

bool takes_gradient(const Case& test_case, std::vector<double> gradient) {
  Outcome outcome = right_outcome(test_case);
  outcome.results.at(1).values = std::move(gradient);
  return compare(PreparedCase(test_case), outcome, {}).discrepancies.empty();
}

/// In float64 and with distinct values, so that the output is smooth around it.
lookup::Lookup smooth_lookup(const Case& test_case, std::uint64_t seed) {
  lookup::Lookup call = lookup::from_case(test_case);
  call.max_norm.reset();
  call.autograd = Autograd::Once;
  const auto random = [&](const Shape& shape) {
    return Tensor(DType::Float64, shape, Fill{Pattern::Uniform, -2, 2, seed++});
  };
  call.weight = random(call.weight.shape()).with_grad(true);
  if (call.sample_weights) call.sample_weights = random(call.input.shape()).with_grad(true);
  call.grad_output = random(output_shape(call));
  return call;
}

double dot(const std::vector<double>& left, const std::vector<double>& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

/// Of the sum of output times grad_output, as one tensor moves in the direction.
double slope_along(const lookup::Lookup& call, Feature moving,
                   const std::vector<double>& direction) {
  constexpr double kStep = 1e-8;
  const auto loss = [&](double step) {
    lookup::Lookup moved = call;
    Tensor& tensor = *tensor_of(moved, moving);
    std::vector<double> values = tensor.values();
    for (std::size_t flat = 0; flat < values.size(); ++flat) values[flat] += step * direction[flat];
    tensor = tensor.with_values(std::move(values));
    return dot(oracle_results(moved, Accumulator::Own)[0].values, call.grad_output->values());
  };
  return (loss(kStep) - loss(-kStep)) / (2 * kStep);
}

}  // namespace

TEST(Oracle, ReducesBagsInEachMode) {
  expect_examples(bag_with_upstream,
                  {{R"("mode": "sum")",
                    R"("output": [[1, 2], [8, 10]], "grad_weight": [[1, 2], [3, 4], [3, 4]])"},
                   {R"("mode": "mean")",
                    R"("output": [[1, 2], [4, 5]], "grad_weight": [[1, 2], [1.5, 2], [1.5, 2]])"},
                   {R"("mode": null)",
                    R"("output": [[1, 2], [4, 5]], "grad_weight": [[1, 2], [1.5, 2], [1.5, 2]])"},
                   {R"("mode": "max", "weight": [[-1, -2], [-3, -8], [-5, -6]])",
                    R"("output": [[-1, -2], [-3, -6]], "grad_weight": [[1, 2], [3, 0], [0, 4]])"},
                   {R"("per_sample_weights": [1, 0.5, 2])",
                    R"("output": [[1, 2], [8.5, 11]], "grad_weight": [[1, 2], [6, 8], [1.5, 2]],
        "grad_per_sample_weights": [5, 39, 25])"}});
}

TEST(Oracle, TakesPaddingOutOfBags) {
  expect_examples(
      bag_with_upstream,
      {{R"("padding_idx": 2, "mode": "mean")",
        R"("output": [[1, 2], [3, 4]], "grad_weight": [[1, 2], [3, 4], [0, 0]])"},
       {R"("padding_idx": -3, "mode": "max")",
        R"("output": [[0, 0], [5, 6]], "grad_weight": [[0, 0], [0, 0], [3, 4]])"},
       {R"("padding_idx": -1, "per_sample_weights": [1, 0.5, 2], "weight": [[1, 2], [3, 4], ["nan", "inf"]])",
        R"("output": [[1, 2], [6, 8]], "grad_weight": [[1, 2], [6, 8], [0, 0]],
        "grad_per_sample_weights": [5, 0, 25])"}});
}

TEST(Oracle, DividesTheInputIntoBags) {
  expect_examples(
      bag_case,
      {{R"("offsets": [0, 0, 3], "mode": "max")",
        R"("output": [[0, 0], [5, 6], [0, 0]], "grad_weight": [[0, 0], [0, 0], [1, 1]])"},
       {R"("offsets": [0, 1, 1, 3], "include_last_offset": true, "mode": "mean")",
        R"("output": [[1, 2], [0, 0], [4, 5]], "grad_weight": [[1, 1], [0.5, 0.5], [0.5, 0.5]])"},
       {R"("input": [[0, 1], [1, 2]], "offsets": null, "include_last_offset": true)",
        R"("output": [[4, 6], [8, 10]], "grad_weight": [[1, 1], [2, 2], [1, 1]])"},
       {R"("input": [], "offsets": [])",
        R"("output": {"shape": [0, 2]}, "grad_weight": [[0, 0], [0, 0], [0, 0]])"}});
}

TEST(Oracle, ScalesGradientsByTheCountInTheWholeInput) {
  expect_examples(
      bag_with_upstream,
      {{R"("input": [1, 1, 2], "scale_grad_by_freq": true, "mode": "mean")",
        R"("output": [[3, 4], [4, 5]], "grad_weight": [[0, 0], [1.25, 2], [1.5, 2]])"},
       {R"("input": [1, 1, 2], "scale_grad_by_freq": true, "per_sample_weights": [2, 1, 1])",
        R"("output": [[6, 8], [8, 10]], "grad_weight": [[0, 0], [2.5, 4], [3, 4]],
        "grad_per_sample_weights": [11, 25, 39])"}});
}

TEST(Oracle, FollowsHowAutogradIsDriven) {
  expect_examples(
      bag_case,
      {{R"("autograd": "twice", "per_sample_weights": [1, 1, 1])",
        R"("output": [[1, 2], [8, 10]], "grad_weight": [[2, 2], [2, 2], [2, 2]],
        "grad_per_sample_weights": [6, 22, 14])"},
       {R"("autograd": "twice", "mode": "max")",
        R"("output": [[1, 2], [5, 6]], "grad_weight": [[2, 2], [0, 0], [2, 2]])"},
       {R"("autograd": "off", "per_sample_weights": [1, 1, 1])", R"("output": [[1, 2], [8, 10]])"},
       {R"("weight": {"values": [[1], [2], [3]], "requires_grad": false}, "per_sample_weights": [1, 1, 2])",
        R"("output": [[1], [7]], "grad_per_sample_weights": [1, 3, 2])"}});
}

TEST(Oracle, EmbeddingReadsThePaddingRowButSendsItNoGradient) {
  expect_examples(
      embedding_case,
      {{R"("padding_idx": -3, "grad_output": [[1, 2], [3, 4], [5, 6]])",
        R"("output": [[1, 2], [5, 6], [5, 6]], "grad_weight": [[0, 0], [0, 0], [8, 10]])"},
       {R"("scale_grad_by_freq": true, "grad_output": [[1, 2], [3, 4], [5, 6]])",
        R"("output": [[1, 2], [5, 6], [5, 6]], "grad_weight": [[1, 2], [0, 0], [4, 5]])"},
       {R"("input": 1, "sparse": true)",
        R"("output": [3, 4], "grad_weight": [[0, 0], [1, 1], [0, 0]])"},
       {R"("input": [[[1], [0]]], "weight": {"values": [[7], [8]], "dtype": "int32"})",
        R"("output": [[[[8]], [[7]]]])"}});
  EXPECT_TRUE(oracle_for(embedding_case(R"("sparse": true)")).results.at(1).sparse);
  EXPECT_FALSE(oracle_for(embedding_case()).results.at(1).sparse);
}

TEST(Oracle, RescalesEachIndexedRowAboveMaxNormOnce) {
  const auto make = [](std::string_view changes) {
    return bag_case(R"("weight": [[3, -4], [0, 1], [6, 8]], "input": [0, 0, 1], "offsets": [0], )" +
                    std::string(changes));
  };
  const char* halved = R"("output": [[3, -3]], "grad_weight": [[2, 2], [1, 1], [0, 0]],
                          "weight_after": [[1.5, -2], [0, 1], [6, 8]])";
  expect_examples(
      make, {{R"("max_norm": 2.5)", halved},
             {R"("max_norm": 3.5, "norm_type": 1)", halved},
             {R"("max_norm": 2, "norm_type": "inf")", halved},
             {R"("max_norm": 5)", R"("output": [[6, -7]], "grad_weight": [[2, 2], [1, 1], [0, 0]],
                            "weight_after": [[3, -4], [0, 1], [6, 8]])"},
             {R"("max_norm": 2.5, "padding_idx": 0)",
              R"("output": [[0, 1]], "grad_weight": [[0, 0], [1, 1], [0, 0]],
        "weight_after": [[1.5, -2], [0, 1], [6, 8]])"}});
}

TEST(Oracle, LetsMaxNormAddAnyEpsilonFromNoneToThatOfTheCpuOrTheDtype) {
  const auto takes = [](const std::string& weight, double max_norm, double output) {
    const Case row = embedding_case(R"("input": 0, "weight": )" + weight + R"(, "max_norm": )" +
                                    std::to_string(max_norm));
    return is_right(output, oracle_for(row).results[0], 0);
  };
  const std::string two = R"({"values": [[2]], "dtype": "float64"})";
  EXPECT_TRUE(takes(two, 1, 1));
  EXPECT_TRUE(takes(two, 1, 2 / (2 + 1e-7)));
  EXPECT_FALSE(takes(two, 1, 1 + 1e-12));
  EXPECT_FALSE(takes(two, 1, 2 / (2 + 1.01e-7)));
  const std::string small = R"({"values": [[0.0625]], "dtype": "float16"})";
  EXPECT_TRUE(takes(small, 0.03125, 0.03125 * 0.0625 / (0.0625 + 0x1p-10)));
  EXPECT_FALSE(takes(small, 0.03125, 0.03125 * 0.0625 / (0.0625 + 0x1p-8)));
}

TEST(Oracle, LetsARowShareOnlyInTheBagsThatItTiesIn) {
  const std::string bags =
      R"("mode": "max", "weight": [[7], [7], [7], [7]], "offsets": [0, 2], "grad_output": [[4], [4]], )";
  const Case apart = bag_case(bags + R"("input": [0, 1, 2, 3])");
  EXPECT_TRUE(takes_gradient(apart, {1, 3, 0, 4}));
  EXPECT_FALSE(takes_gradient(apart, {4, 4, 0, 0}));
  EXPECT_FALSE(takes_gradient(apart, {6, -2, 4, 0}));
  const Case chained = bag_case(bags + R"("input": [0, 1, 1, 2])");
  EXPECT_TRUE(takes_gradient(chained, {0, 8, 0, 0}));
  EXPECT_FALSE(takes_gradient(chained, {8, 0, 0, 0}));
}

TEST(Oracle, LetsRowsThatTieShareTheGradientInAnyWay) {
  const Case tie =
      bag_case(R"("mode": "max", "weight": [[7], [1], [7]], "offsets": [0], "grad_output": [[4]])");
  EXPECT_TRUE(takes_gradient(tie, {4, 0, 0}));
  EXPECT_TRUE(takes_gradient(tie, {0, 0, 4}));
  EXPECT_TRUE(takes_gradient(tie, {2, 0, 2}));
  EXPECT_FALSE(takes_gradient(tie, {4, 0, 4}));
  EXPECT_FALSE(takes_gradient(tie, {0, 0, 0}));
  EXPECT_FALSE(takes_gradient(tie, {2, 2, 0}));
}

TEST(Oracle, LeavesOnlyTheColumnWithANanOpenInMax) {
  const OracleResult oracle =
      oracle_for(bag_case(R"("mode": "max", "weight": [[1, 2], ["nan", 4], [5, 6]])"));
  EXPECT_EQ(oracle.results[0].tolerance, (std::vector<double>{0, 0, kUnspecified, 0}));
}

TEST(Oracle, GivesTheRightResultOfEveryReportedBug) {
  Json unchecked = read_json(BAGCHECK_SOURCE_DIR "/tests/data/reported_results.json",
                             limits::kHandWrittenFileBytes);
  for (const Case& named : shipped_cases()) {
    if (!unchecked.contains(named.name)) continue;
    // Some of the reports are about sums that the dtype's own accumulator cannot hold.
    expect_results(named, unchecked[named.name], Accumulator::Float32);
    unchecked.erase(named.name);
  }
  EXPECT_EQ(compact_json(unchecked), "{}");
}

TEST(Oracle, AgreesWithANaiveLookupForEveryOperator) {
  for (const OperatorSpec* op : operators()) {
    int compared = 0;
    for (std::uint64_t seed = 0; seed < 400; ++seed) {
      const Case test_case = generated_case(*op, seed);
      const std::optional<std::string> difference = difference_from_naive_lookup(test_case);
      ASSERT_EQ(difference.value_or(""), "") << text_of(test_case);
      compared += difference ? 1 : 0;
    }
    EXPECT_GT(compared, 10) << op->signature.name;
  }
}

TEST(Oracle, KeepsRoundingApartFromTheFreedomOfATieUnderVmapAndInSequences) {
  const std::string tie = R"("mode": "max", "weight": [[7], [7], [1]], "offsets": [0], )";
  const ResultName gradient{Role::Gradient, "weight"};
  const Case twice =
      bag_case(tie + R"("steps": [{"do": "call"}, {"do": "call"}, {"do": "backward"}])");
  const Case batched =
      bag_case(tie + R"("transform": "per_sample_grad", "input": [[0, 1], [0, 1]])");
  for (const auto& [test_case, flat] : {std::pair(twice, 0), {batched, 3}}) {
    const OracleTensor result = *oracle_for(test_case).find(gradient);
    EXPECT_GE(result.tolerance_at(flat), 1);
    EXPECT_LT(result.rounding_of_wrong(flat, 0), 1e-3);
  }
}

RC_GTEST_PROP(Oracle, TableGradientMatchesFiniteDifferences, ()) {
  const lookup::Lookup call = smooth_lookup(*any_valid_case(), *any_seed());
  std::vector<double> gradient = oracle_results(call, Accumulator::Own).at(1).values;
  std::vector<double> direction =
      expand({Pattern::Uniform, -1, 1}, call.weight.count(), DType::Float64);
  // Undoes the two ways in which the definition departs from the true derivative.
  for (std::int64_t flat = 0; flat < call.weight.count(); ++flat) {
    const std::int64_t row = flat / call.columns();
    if (call.scale_grad_by_freq) {
      gradient[flat] *= static_cast<double>(std::ranges::count(call.input.values(), row));
    }
    if (!call.bagged() && row == call.padding_row()) direction[flat] = 0;
  }
  RC_ASSERT(std::abs(dot(gradient, direction) -
                     slope_along(call, feature::kWeightLayout, direction)) < 1e-3);
}

RC_GTEST_PROP(Oracle, SampleWeightsGradientMatchesFiniteDifferences, ()) {
  const Case test_case = *any_valid_case();
  RC_PRE(features_for(test_case).has(feature::kPerSampleWeights));
  const lookup::Lookup call = smooth_lookup(test_case, *any_seed());
  const std::vector<double> gradient = oracle_results(call, Accumulator::Own).at(2).values;
  const std::vector<double> direction =
      expand({Pattern::Uniform, -1, 1}, call.input.count(), DType::Float64);
  const double slope = slope_along(call, feature::kPerSampleWeightsLayout, direction);
  RC_ASSERT(std::abs(dot(gradient, direction) - slope) < 1e-3);
}

}  // namespace bagcheck::test
