#include "report/markup.hpp"

#include <gtest/gtest.h>

namespace bagcheck::test {
namespace {

TEST(Markup, EscapesTextButNotMarkup) {
  const Markup inner = markup("<b>{}</b>", "<&>{}\"");
  EXPECT_EQ(markup("<p>{} {} {}</p>", inner, inner.text.substr(0, 3), 7).text,
            "<p><b>&lt;&amp;&gt;{}&quot;</b> &lt;b&gt; 7</p>");
}

}  // namespace
}  // namespace bagcheck::test
