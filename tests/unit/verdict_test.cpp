#include <cmath>

#include "judge/assessment.hpp"
#include "tests/helpers/fake_backend.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

/// "failed wrong-output/output wrong-gradient/weight"
std::string verdict_on(const Case& test_case, const Outcome& outcome,
                       const JudgingRules& rules = {}, const Outcome* reference = nullptr) {
  const Assessment assessment =
      assess(PreparedCase(test_case), outcome, rules, [&] { return reference; });
  std::string words(assessment.inherited ? "inherited" : name_of(assessment.grade));
  for (const Discrepancy& each : assessment.discrepancies) {
    words.append(" ").append(name_of(each.symptom.kind)).append("/").append(each.symptom.site());
  }
  return words;
}

/// Of `bag_case()`, whose first element is 1.
Outcome with_first_output(double value) {
  Outcome outcome = right_outcome(bag_case());
  outcome.results[0].values->front() = value;
  return outcome;
}

std::vector<Expectation> wrong_output_when(const std::string& filter) {
  return expectations_from(R"([{"kind": "wrong-output", "reason": "known", "when": ")" + filter +
                           "\"}]");
}

std::string verdict_after(const Case& test_case, const std::function<void(Outcome&)>& change,
                          const JudgingRules& rules = {}) {
  Outcome outcome = right_outcome(test_case);
  change(outcome);
  return verdict_on(test_case, outcome, rules);
}

std::string verdict_with(const Case& test_case, Kind kind, const JudgingRules& rules = {}) {
  return verdict_after(test_case, [=](Outcome& outcome) { spoil(outcome, kind); }, rules);
}

}  // namespace

TEST(Verdict, AWrongRowThatTiesHidesNoChangeOfAnother) {
  const Case tie = case_from(R"({"op": "embedding_bag", "mode": "max", "input": [0, 1, 2],
      "offsets": [0, 2], "weight": [[1], [1], [5]], "grad_output": [[8], [1]]})");
  const auto fingerprint_with = [&](double last_row) {
    Outcome outcome = right_outcome(tie);
    outcome.results[1].values = {20, 0, last_row};
    return compare(PreparedCase(tie), outcome, {}).discrepancies.at(0).fingerprint;
  };
  EXPECT_TRUE(fingerprint_with(2).agrees_with(fingerprint_with(2 + 0x1p-22)));
  EXPECT_FALSE(fingerprint_with(2).agrees_with(fingerprint_with(3)));
}

TEST(Verdict, AKnownErrorIsInheritedWhereOnlyAViewSparesTheCpu) {
  const JudgingRules known{
      .cpu_deviations = expectations_from(
          R"([{"kind": "unexpected-error", "reason": "known", "when": "mode=sum"}])")};
  const auto verdict = [](const Case& test_case, const JudgingRules& rules) {
    const Outcome right = right_outcome(test_case);
    return verdict_on(test_case, {Status::Raised, Phase::Forward}, rules, &right);
  };
  const Case strided = bag_case(R"("per_sample_weights": {"values": [1, 2, 3], "strides": [2]})");
  EXPECT_EQ(verdict(strided, known), "inherited unexpected-error/forward");
  EXPECT_EQ(verdict(strided, {}), "failed unexpected-error/forward");
  EXPECT_EQ(verdict(bag_case(), known), "failed unexpected-error/forward");
}

TEST(Verdict, FollowsTheTable) {
  const Outcome right = with_first_output(1);
  const Outcome wrong = with_first_output(2);
  const Outcome otherwise = with_first_output(3);
  const Outcome dead{Status::Crashed};
  const JudgingRules known{.cpu_deviations = wrong_output_when("mode=sum")};
  const std::string finding = "failed wrong-output/output";
  EXPECT_EQ(verdict_on(bag_case(), right, known, &right), "passed");
  EXPECT_EQ(verdict_on(bag_case(), right, known, &wrong), "passed");
  EXPECT_EQ(verdict_on(bag_case(), wrong, known, &right), finding);
  EXPECT_EQ(verdict_on(bag_case(), wrong, known, &wrong), "inherited wrong-output/output");
  EXPECT_EQ(verdict_on(bag_case(), wrong, known, &otherwise), finding);
  EXPECT_EQ(verdict_on(bag_case(), wrong, {}, &wrong), finding);
  EXPECT_EQ(verdict_on(bag_case(), right, known, &dead), "passed");
  EXPECT_EQ(verdict_on(bag_case(), wrong, known, &dead), finding);
  EXPECT_EQ(verdict_on(bag_case(), wrong, known, nullptr), finding);
}

TEST(Verdict, AnExpectationExcusesOnlyWhatItNames) {
  JudgingRules rules{.expectations = wrong_output_when("mode=sum")};
  EXPECT_EQ(verdict_with(bag_case(), Kind::WrongOutput, rules), "expected wrong-output/output");
  EXPECT_EQ(verdict_with(bag_case(R"("mode": "max")"), Kind::WrongOutput, rules),
            "failed wrong-output/output");
  Outcome both = with_first_output(2);
  spoil(both, Kind::WrongGradient);
  EXPECT_EQ(verdict_on(bag_case(), both, rules), "failed wrong-gradient/weight");
  rules.strict = true;
  EXPECT_EQ(verdict_with(bag_case(), Kind::WrongOutput, rules), "failed wrong-output/output");
}

TEST(Verdict, DependsOnWhatTheCaseDemands) {
  const Case invalid = bag_case(R"("input": [0, 3, 1])");
  const Case disputed = bag_case(R"("offsets": [0, 2, 1])");
  const Case unimplemented = bag_case(R"("sparse": true, "scale_grad_by_freq": true)");
  EXPECT_EQ(verdict_with(bag_case(), Kind::UnexpectedError), "failed unexpected-error/forward");
  EXPECT_EQ(verdict_with(invalid, Kind::UnexpectedError), "passed");
  EXPECT_EQ(verdict_with(invalid, Kind::MissingError), "failed missing-error/");
  EXPECT_EQ(verdict_with(invalid, Kind::Crash), "failed crash/");
  EXPECT_EQ(verdict_with(disputed, Kind::UnexpectedError), "unspecified");
  EXPECT_EQ(verdict_with(disputed, Kind::Hang), "failed hang/");
  EXPECT_EQ(verdict_with(unimplemented, Kind::UnexpectedError), "passed");
  EXPECT_EQ(verdict_with(unimplemented, Kind::WrongGradient), "failed wrong-gradient/weight");
  EXPECT_EQ(verdict_with(invalid, Kind::MissingError, {.access = ValueAccess::ShapesOnly}),
            "unspecified");
}

TEST(Verdict, AMemoryFaultIsNoRefusalInAnyWording) {
  const Case invalid = bag_case(R"("input": [0, 3, 1])");
  const auto raising = [](const char* text, bool poisons = false) {
    return Outcome{.status = Status::Raised,
                   .phase = Phase::Forward,
                   .message = text,
                   .poisoned_device = poisons};
  };
  for (const char* text :
       {"CUDA error: misaligned address", "cudaErrorIllegalAddress", "CUDA_ERROR_LAUNCH_FAILED",
        "UR_RESULT_ERROR_DEVICE_LOST", "Caused GPU Address Fault Error"}) {
    EXPECT_EQ(verdict_on(invalid, raising(text)), "failed missing-error/") << text;
    EXPECT_EQ(verdict_on(bag_case(R"("offsets": [0, 2, 1])"), raising(text)), "failed crash/");
  }
  EXPECT_EQ(verdict_on(invalid, raising("CUDA error: unknown\nEnable assertions.", true)),
            "failed missing-error/");
  EXPECT_EQ(verdict_on(invalid, raising("CUDA error: device-side assert triggered", true)),
            "passed");

  const JudgingRules aborting{{.aborts_on_invalid = true}};
  Outcome abort{
      .status = Status::Crashed, .log = "Assertion `index < rows` failed", .aborted = true};
  EXPECT_EQ(verdict_on(invalid, abort, aborting), "passed");
  for (const char* log : {"Memory access fault by GPU node-1", "double free or corruption"}) {
    abort.log = log;
    EXPECT_EQ(verdict_on(invalid, abort, aborting), "failed crash/") << log;
  }
}

TEST(Verdict, JudgesShapeDTypeAndSparseness) {
  const Case sparse = bag_case(R"("sparse": true)");
  const auto densify = [](Outcome& outcome) { outcome.results[1].form = Form::Dense; };
  EXPECT_EQ(verdict_after(sparse, [](Outcome& outcome) { outcome.results[0].shape = {4}; }),
            "failed wrong-shape/output");
  EXPECT_EQ(
      verdict_after(sparse, [](Outcome& outcome) { outcome.results[1].dtype = DType::Float64; }),
      "failed wrong-shape/weight");
  EXPECT_EQ(verdict_after(sparse, densify), "failed wrong-shape/weight");
  EXPECT_EQ(verdict_after(sparse, densify, {{.sparse_gradient = SparseGradient::Dense}}), "passed");
}

TEST(Verdict, TakesAMissingGradientForZero) {
  const auto drop = [](Outcome& outcome) { outcome.results.pop_back(); };
  EXPECT_EQ(verdict_after(bag_case(), drop), "failed wrong-gradient/weight");
  EXPECT_EQ(verdict_after(bag_case(R"("input": [0, 0], "padding_idx": 0)"), drop), "passed");
}

TEST(Verdict, InputsChangeExactlyWhereMaxNormSaysSo) {
  const auto input_after = [](const std::vector<double>& values) {
    return [=](Outcome& outcome) {
      outcome.results.push_back(
          {{Role::InputAfter, "input"}, DType::Int64, {3}, Form::Dense, values});
    };
  };
  EXPECT_EQ(verdict_after(bag_case(), input_after({0, 2, 1})), "passed");
  EXPECT_EQ(verdict_after(bag_case(), input_after({0, 1, 2})), "failed mutated-input/input");
  EXPECT_EQ(verdict_after(bag_case(R"("max_norm": 1)"),
                          [](Outcome& outcome) {
                            std::erase_if(outcome.results, [](const Result& result) {
                              return result.name.role == Role::InputAfter;
                            });
                          }),
            "failed mutated-input/weight");
}

TEST(Verdict, OnlyACopyMustKeepTheSignOfZero) {
  const auto positive = [](Outcome& outcome) { outcome.results[0].values->front() = 0.0; };
  const char* table = R"("weight": [[-0], [1], [2]])";
  EXPECT_EQ(verdict_after(embedding_case(table), positive), "failed wrong-output/output");
  EXPECT_EQ(verdict_after(bag_case(table), positive), "passed");
  EXPECT_EQ(verdict_on(bag_case(), with_first_output(NAN)), "failed wrong-output/output");
}

TEST(Verdict, AFallbackFailsOnlyWhereTheProfileForbidsIt) {
  const JudgingRules rules{{.require_native = {when("mode=sum")}}};
  EXPECT_EQ(verdict_with(bag_case(), Kind::Fallback, rules), "failed fallback/forward");
  EXPECT_EQ(verdict_with(bag_case(R"("mode": "max")"), Kind::Fallback, rules), "passed");
}

TEST(Verdict, AnErrorThatWrapsAnotherShowsIt) {
  EXPECT_EQ(outcome_words({Status::Raised, Phase::Forward, "backend raised:\n  no kernel\nhint"}),
            "raises in forward: backend raised: no kernel");
  EXPECT_EQ(outcome_words({Status::Raised, Phase::Forward, "no kernel\nhint"}),
            "raises in forward: no kernel");
}

}  // namespace bagcheck::test
