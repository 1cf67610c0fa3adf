#include <nlohmann/json.hpp>

#include "catalog/catalog.hpp"
#include "core/case_json.hpp"
#include "core/case_key.hpp"
#include "support/files.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

void expect_complaints(std::initializer_list<Example> examples) {
  for (const Example& example : examples) {
    EXPECT_TRUE(mentions(complaint_of([&] { bag_case(example.given); }), example.expected))
        << example.given;
  }
}

std::string complaint_about_file(const std::string& text) {
  return complaint_of([&] { case_from(text); });
}

}  // namespace

TEST(CaseFile, HasPyTorchsDefaults) {
  const Case test_case = bag_case(R"("weight": {"values": [[1], [2], [3]], "dtype": "bfloat16"},
                                     "per_sample_weights": [1, 2, 3], "grad_output": [[1], [2]])");
  std::string tensors;
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    if (const Tensor* tensor = test_case.tensor(slot)) {
      tensors.append(name_of(tensor->dtype())).append(tensor->requires_grad() ? "+grad " : " ");
    }
  }
  EXPECT_EQ(tensors, "int64 bfloat16+grad int64 bfloat16+grad bfloat16 ");
}

TEST(CaseFile, ExpandsFillsAndPatches) {
  EXPECT_EQ(text_of(bag_case(R"("input": {"shape": [3], "fill": [0, 1], "set": [[1, 2]]},
                                "weight": {"shape": [3, 2], "fill": "arange", "low": 1})")),
            text_of(bag_case(R"("input": [0, 2, 0])")));
}

RC_GTEST_PROP(CaseFile, ReadsBackAsItWasWritten, ()) {
  Case test_case = *any_case();
  test_case.after = {*any_case(), *any_case()};
  RC_ASSERT(case_from(pretty_json(case_to_json(test_case))) == test_case);
}

TEST(CaseFile, NamedCasesReadBackAsTheyWereWritten) {
  for (const Case& named : shipped_cases()) {
    EXPECT_TRUE(case_from(text_of(named)) == named) << named.name;
  }
}

TEST(CaseFile, IsReadAsPeopleSaveIt) {
  const std::string clean = R"({"op":"embedding_bag","input":[[0,1]],"weight":{"values":)"
                            R"([["nan",-0.0],["inf","-inf"]],"dtype":"float16"},"mode":"sum"})";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : clean) utf16 += {letter, '\0'};
  const std::string by_hand =
      "// \"NaN\" {\r\n{\"op\": \"Embedding-Bag\", /* [ */ \"mode\": \"SUM\", \"offsets\": "
      "null,\r\n"
      R"("input": [[0.0, 1e0,],], "weight": {"values": [[NaN, -0], [Infinity, -Infinity]],)"
      "\r\n\"dtype\": \"torch.half\",}, // last\r\n}\r\n";
  for (const std::string& text : {clean, "\xEF\xBB\xBF" + clean, utf16, by_hand}) {
    EXPECT_EQ(text_of(case_from(text)), clean) << text;
  }
  EXPECT_EQ(bag_case(R"("note": "NaN, -0 // é ,]")").note, "NaN, -0 // é ,]");
}

TEST(CaseFile, ErrorsNameTheFileThePlaceAndTheCause) {
  expect_complaints(
      {{R"("paddng_idx": 0)",
        R"(file.json: unknown key "paddng_idx"; did you mean "padding_idx"?)"},
       {R"("mode": "sun")", R"(file.json: at mode: unknown mode "sun"; did you mean "sum"?)"},
       {R"("weight": null)", R"(file.json: "weight" is missing)"},
       {R"("weight": [[1, 2], [3]])", "at weight[1]: expected a list of 2"},
       {R"("input": [0, 1.5, 1])", "at input[1]: 1.5 is not a whole number"},
       {R"("input": {"values": [3e9], "dtype": "int32"})", "at input.values[0]: 3000000000 is not"},
       {R"("weight": {"values": [[1e5]], "dtype": "half"})", "100000 is too large for float16"},
       {R"("padding_idx": 0.5)", "at padding_idx: expected a whole number, found 0.5"},
       {R"("sparse": 1)", "at sparse: expected true or false, found 1"},
       {R"("max_norm": NaN)", "at max_norm: expected a number that is not NaN"},
       {R"("grad_output": [[1, 2]])",
        "grad_output has the shape [1, 2], but the output has [2, 2]"},
       {R"("input": {"values": [0], "requires_grad": true})", "int64 cannot require grad"},
       {R"("weight": {"values": [[1], [2]], "strides": [0, 1]})",
        "share storage must have the same"},
       {R"("weight": {"values": [[1]], "strides": [1]})",
        "at weight.strides: shape [1, 1] needs 2"},
       {R"("input": {"shape": [2], "fill": 0, "set": [[2, 0]]})",
        "at input.set[0][0]: expected a whole number from 0 to 1"},
       {R"("schema": 2)", "upgrade bagcheck"}});
}

TEST(CaseFile, BrokenJsonIsRefusedWithItsLine) {
  for (const auto& [text, complaint] : std::initializer_list<Example>{
           {"{\"op\": 1,\n\"\\u006fp\": 2}", R"(file.json: line 2: the key "op" is repeated)"},
           {"{\n\n\"op\" 1}", "line 3"},
           {"[,]", "line 1"},
           {"", "file.json: "},
           {"[]", "expected an object, found a list"}}) {
    EXPECT_TRUE(mentions(complaint_about_file(text), complaint)) << text;
  }
}

TEST(CaseFile, IsRefusedPastTheStatedLimits) {
  expect_complaints(
      {{R"("weight": {"shape": [8193, 8192], "fill": 1})", "limit of 67108864 elements"},
       {R"("weight": {"shape": [4294967296, 4294967296], "fill": 1})",
        "limit of 67108864 elements"},
       {R"("weight": {"shape": [0, 9223372036854775807]})", "limit of 67108864 elements"},
       {R"("weight": {"shape": [3, 2], "fill": 1, "strides": [67108864, 1]})", "limit of 67108864"},
       {R"("weight": {"shape": [3, 2], "fill": 1, "strides": [-2, 1]})", "at weight.strides[0]"},
       {R"("weight": {"values": [[1]], "storage_offset": 1e300})", "at weight.storage_offset"},
       {R"("weight": {"shape": [3, 9000], "fill": 1}, "input": {"shape": [9000], "fill": 0},
           "sparse": true)",
        "limit of 67108864"},
       {R"("weight": {"shape": [3, 70000], "fill": 1}, "input": {"shape": [70000], "fill": 0})",
        "limit of 2^32 terms"},
       {R"("input": [[[[[[[[[[[[[[[[[0]]]]]]]]]]]]]]]]])", "limit of 16 dimensions"},
       {R"("skipped_rows": 1e11)", "limit of 2^36 elements"}});
  EXPECT_TRUE(mentions(complaint_about_file(std::string(100'000, '[')), "limit of 64 levels"));
  EXPECT_TRUE(mentions(complaint_of([] { read_file("/dev/zero", 1 << 20); }), "limit of 1 MiB"));
}

TEST(CaseFile, AnInvalidCallStillNeedsAGradientThatFits) {
  EXPECT_TRUE(
      mentions(complaint_of([] { bag_case(R"("input": [0, 9, 1], "grad_output": [[1], [1]])"); }),
               "grad_output has the shape [2, 1], but the output has [2, 2]"));
}

TEST(CaseFile, ItsKeyFollowsItsContentAndNeverChanges) {
  EXPECT_EQ(key_text(key_of(bag_case())), "f0abc7c54432");
  EXPECT_EQ(key_of(bag_case(R"("name": "x", "threads": 1, "mode": "SUM")")), key_of(bag_case()));
  CaseKeys keys = {key_of(bag_case())};
  for (const char* change :
       {R"("threads": 2)", R"("input": [0, 1, 2])", R"("sparse": true)", R"("autograd": "off")",
        R"("offsets": {"values": [0, 1], "strides": [2]})",
        R"("offsets": {"values": [0, 1], "dtype": "int32"})"}) {
    EXPECT_TRUE(keys.insert(key_of(bag_case(change))).second) << change;
  }
}

}  // namespace bagcheck::test
