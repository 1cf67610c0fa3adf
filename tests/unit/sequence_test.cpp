#include "judge/compare.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "shrink/shrink.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

/// Steps on the rows 0, 2 and 2 of [[1, 2], [3, 4], [5, 6]].
Case sequence_of(const std::string& steps, const std::string& changes = "") {
  return embedding_case(changes + R"("steps": [)" + steps + "]");
}

std::vector<double> oracle_values(const Case& test_case, const ResultName& name) {
  return oracle_for(test_case).find(name)->values;
}

constexpr ResultName kTableGradientName{Role::Gradient, "weight"};

TEST(Sequence, EachCallReadsTheTensorsAsTheyAreAtItsStep) {
  const Case test_case = sequence_of(R"({"do": "call", "input": [1]},
      {"do": "write_data", "weight": [[7, 8], [0, 0], [9, 9]]}, {"do": "call"})");
  EXPECT_EQ(oracle_values(test_case, {Role::Output, "output", 0}), (std::vector<double>{3, 4}));
  EXPECT_EQ(oracle_values(test_case, {Role::Output, "output", 2}),
            (std::vector<double>{7, 8, 9, 9, 9, 9}));
  EXPECT_EQ(oracle_for(test_case).find(kTableGradientName), nullptr);
}

TEST(Sequence, GradientsAddUpExactlyUntilTheyAreCleared) {
  const std::string first =
      R"({"do": "call"}, {"do": "tie", "weight": [[9, 0], [0, 9], [0, 0]]}, {"do": "backward"},)";
  const std::string second = R"({"do": "call", "input": [1]}, {"do": "backward"})";
  const OracleResult added = oracle_for(sequence_of(first + second, R"("sparse": true,)"));
  EXPECT_EQ(added.find(kTableGradientName)->values, (std::vector<double>{10, 1, 1, 10, 2, 2}));
  EXPECT_TRUE(added.find(kTableGradientName)->tolerance.empty());
  EXPECT_FALSE(added.find(kTableGradientName)->sparse);

  const OracleResult cleared =
      oracle_for(sequence_of(first + R"({"do": "zero_grad"},)" + second, R"("sparse": true,)"));
  EXPECT_EQ(cleared.find(kTableGradientName)->values, (std::vector<double>{0, 0, 1, 1, 0, 0}));
  EXPECT_TRUE(cleared.find(kTableGradientName)->sparse);
}

TEST(Sequence, TermsThatCancelInOneGradientMayStillSwallowAnother) {
  const OracleResult oracle = oracle_for(sequence_of(R"({"do": "call", "input": [0]},
      {"do": "call", "input": [0, 0], "grad_output": [[16777216, 1], [-16777216, 1]]}, {"do": "backward"})"));
  EXPECT_GE(oracle.find(kTableGradientName)->tolerance_at(0), 1);
  EXPECT_LT(oracle.find(kTableGradientName)->tolerance_at(1), 1e-5);
}

TEST(Sequence, AChangeBeforeBackwardMayRaiseButLeavesTheGradient) {
  const std::string write = R"({"do": "write", "input": [1, 1, 1]})";
  const Case early = sequence_of(R"({"do": "call"},)" + write + R"(, {"do": "backward"})");
  EXPECT_EQ(oracle_for(early).validity.requirement, Requirement::ComputeOrRefuse);
  EXPECT_EQ(oracle_values(early, kTableGradientName), (std::vector<double>{1, 1, 0, 0, 2, 2}));
  const Case late = sequence_of(R"({"do": "call"}, {"do": "backward"},)" + write);
  EXPECT_EQ(oracle_for(late).validity.requirement, Requirement::Compute);
}

TEST(Sequence, StepsThatDoNotFitAreRefusedWithTheirPlace) {
  for (const auto& [steps, complaint] : std::vector<std::pair<std::string, std::string>>{
           {R"({"do": "cal"})", R"(did you mean "call")"},
           {R"({"do": "backward"})", R"(must be a "call")"},
           {R"({"do": "call", "input": [3]})",
            "steps[0]: the arguments of a sequence must stay valid"},
           {R"({"do": "call"}, {"do": "write", "input": [0]})",
            "steps[1]: input must have the shape"},
           {R"({"do": "call"}, {"do": "write", "sparse": true})",
            "steps[1]: sparse is not one of the tensors"},
           {R"({"do": "call"}, {"do": "tie", "input": [0, 0, 0]})",
            "steps[1]: input gets no gradient"},
           {R"({"do": "call", "max_norm": 1}, {"do": "call"})", "steps[1]: max_norm has rescaled"},
           {R"({"do": "call"}, {"do": "write_data", "input": [0, 0, 0]}, {"do": "backward"})",
            "steps[1]: autograd cannot see"}}) {
    const std::string message = complaint_of([&text = steps] { sequence_of(text); });
    EXPECT_NE(message.find(complaint), std::string::npos) << message;
  }
}

TEST(Sequence, GeneratedOnesHaveEveryKindAndShrinkToItsFewestSteps) {
  for (const auto& [kind, steps] :
       std::vector<std::pair<std::string, std::size_t>>{{"joint_backward", 3},
                                                        {"tied_table", 2},
                                                        {"existing_grad,sparse,!tied_table", 4},
                                                        {"table_updated,through_data", 2},
                                                        {"buffer_refilled", 2},
                                                        {"changed_before_backward", 3},
                                                        {"produced_input", 2}}) {
    const Condition condition = when(kind);
    const Case start = CaseStream({.seed = 1, .size = Size::Small, .only = condition}).next().at(0);
    const auto fails = [&](const Case& each) {
      EXPECT_EQ(case_from(text_of(each)), each) << text_of(each);
      return condition.matches(features_for(each));
    };
    const Case minimal = shrink(start, fails, 300).smallest;
    EXPECT_EQ(minimal.steps.size(), steps) << text_of(minimal);
    EXPECT_LE(element_count(minimal), 8) << text_of(minimal);
  }
}

TEST(Determinism, RunsMustAgreeInEveryBit) {
  const PreparedCase prepared(embedding_case(R"("deterministic": true)"));
  Outcome outcome = right_outcome(prepared.test_case());
  outcome.repeated = outcome.results;
  EXPECT_TRUE(compare(prepared, outcome, {}).discrepancies.empty());

  outcome.repeated.back().values->at(2) = -0.0;
  const std::vector<Discrepancy> found = compare(prepared, outcome, {}).discrepancies;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found.front().symptom, (Symptom{Kind::Nondeterministic, "weight"}));
}

}  // namespace
}  // namespace bagcheck::test
