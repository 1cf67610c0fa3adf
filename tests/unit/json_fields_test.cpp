#include "support/json_fields.hpp"

#include <gtest/gtest.h>

#include "support/errors.hpp"

namespace bagcheck::json_fields_test {

BOOST_DEFINE_ENUM_CLASS(Stroke, Solid, LongDash)
constexpr char word_separator(Stroke) { return '-'; }

struct Point {
  std::int64_t x = 0;
  std::vector<std::string> tags;
};
BOOST_DESCRIBE_STRUCT(Point, (), (x, tags))

struct Line {
  Point start;
  Stroke stroke = Stroke::Solid;
  std::optional<double> width;
};

void json_fields(JsonFields& json, Line& line) {
  json.required("from", line.start);
  json.optional("stroke", line.stroke);
  json.optional("width", line.width);
  json.derived("tagged", [&] { return !line.start.tags.empty(); });
}

/// Or else the error.
std::string rewritten(std::string_view text) try {
  const Json json = parse_json(text, "f");
  return compact_json(json_of(read_as<Line>(JsonNode(json, "f"))));
} catch (const InputError& error) {
  return error.what();
}

TEST(JsonFields, WritesInTheDeclaredOrderAndLeavesOutDefaults) {
  EXPECT_EQ(rewritten(R"({"width": 0, "stroke": "solid", "tagged": 7, "from": {"x": 1}})"),
            R"({"from":{"x":1,"tags":[]},"width":0,"tagged":false})");
}

TEST(JsonFields, ReadsNullAsAbsentOneValueAsAListAndOtherSpellingsOfAName) {
  EXPECT_EQ(rewritten(R"({"from": {"x": 1, "tags": "a"}, "stroke": "LONG_DASH", "width": null})"),
            R"({"from":{"x":1,"tags":["a"]},"stroke":"long-dash","tagged":true})");
}

TEST(JsonFields, NamesTheFileThePlaceAndTheCause) {
  EXPECT_EQ(rewritten(R"({"form": {}})"), R"(f: unknown key "form"; did you mean "from"?)");
  EXPECT_EQ(rewritten(R"({"from": {}})"), R"(f: at from: "x" is missing)");
  EXPECT_EQ(rewritten(R"({"from": {"x": 1, "tags": [2]}})"),
            "f: at from.tags[0]: expected a string, found 2");
  EXPECT_EQ(rewritten(R"({"from": {"x": 1}, "stroke": "wavy"})"),
            R"(f: at stroke: unknown stroke "wavy"; known: solid, long-dash)");
}

}  // namespace bagcheck::json_fields_test
