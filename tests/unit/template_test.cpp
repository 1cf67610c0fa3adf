#include <gtest/gtest.h>

#include "report/template_data.hpp"

namespace bagcheck::test {
namespace {

std::string filled_in(std::string_view text, std::string_view data) {
  const auto quoted = [](std::string_view body) { return "'" + std::string(body) + "'"; };
  return render_text(text, parse_json(data, "data"), {xml_escaped, {{"quoted", quoted}}});
}

}  // namespace

TEST(Template, EscapesValuesUnlessAFilterTakesThem) {
  EXPECT_EQ(filled_in("<b>{text}</b> {quoted:{text}}", R"({"text": "<&>"})"),
            "<b>&lt;&amp;&gt;</b> '<&>'\n");
}

TEST(Template, NeverExpandsAValue) {
  EXPECT_EQ(filled_in("{text} {list:{quoted:{item}}}", R"({"text": "{list}", "list": ["}{"]})"),
            "{list} '}{'\n");
}

TEST(Template, RepeatsABodyWithTheInnerNamesFirst) {
  EXPECT_EQ(filled_in("{rows:{{{name}{unit}}}}{rows:?.}",
                      R"({"name": "outer", "unit": "s", "rows": [{"name": 1}, {"name": 2}]})"),
            "{1s}{2s}.\n");
}

TEST(Template, SkipsABodyForEveryAbsentValue) {
  for (const std::string absent : {"null", "false", "0", "\"\"", "[]"}) {
    EXPECT_EQ(filled_in("{x:a}{x:?b}{x:!c}", "{\"x\": " + absent + "}"), "c\n") << absent;
  }
  EXPECT_EQ(filled_in("{x:a}{x:?b}{x:!c}", R"({"x": "0"})"), "ab\n");
}

TEST(Template, LinesOfTagsLeaveNothing) {
  EXPECT_EQ(filled_in("{# why}\na\n  {list:\n  {item}\n  }\nb\n", R"({"list": [1, 2]})"),
            "a\n  1\n  2\nb\n");
}

TEST(Template, AnUnknownNameIsAnError) {
  EXPECT_THROW(filled_in("{other}", R"({"name": 1})"), std::runtime_error);
}

}  // namespace bagcheck::test
