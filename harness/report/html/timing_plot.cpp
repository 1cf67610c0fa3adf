#include "report/html/timing_plot.hpp"

#include <algorithm>
#include <cmath>

#include "report/timing_table.hpp"

namespace bagcheck::html {
namespace {

/// In percent of the plot's width, on a logarithmic axis from 1/reach to reach.
long place_of(double ratio, double reach) {
  return std::lround(50 + 50 * std::clamp(std::log(ratio) / std::log(reach), -1.0, 1.0));
}

Markup ratio_bar(const Timing& timing, bool against, double reach) {
  if (against ? !timing.against : !timing.torch_ratio) return {};
  const long end = place_of(against ? timing.against->ratio : *timing.torch_ratio, reach);
  const Trend trend = against ? timing.against->trend : end > 50 ? Trend::Slower : Trend::Faster;
  Markup bar = markup(R"(<rect class="{}" x="{}%" width="{}%" y="2" height="10"/>)", name_of(trend),
                      std::min(end, 50L), std::abs(end - 50));
  if (against) {
    bar += markup(R"(<line x1="{}%" x2="{}%" y1="7" y2="7"/>)",
                  place_of(timing.against->low, reach), place_of(timing.against->high, reach));
  }
  return markup(R"(<svg aria-hidden="true">{}<line x1="50%" x2="50%" y1="0" y2="14"/></svg>)", bar);
}

Markup timing_plot(const Timings& timings, TimingRows rows) {
  const bool against = !timings.against.empty();
  const int reach = against ? 4 : 32;
  const Markup body = markup_of_each(shown_timings(timings, rows), [&](const Timing* timing) {
    return markup("<tr>{}<td>{}</td></tr>\n",
                  markup_of_each(timing_cells(timings, *timing),
                                 [](const auto& cell) { return markup("<td>{}</td>", cell); }),
                  ratio_bar(*timing, against, reach));
  });
  return markup(
      "<div class=\"scroll\"><table class=\"timings\"><thead><tr>{0}<th><div><span>1/{1}</span> "
      "<span>1</span> "
      "<span>{1}</span></div></th></tr></thead>\n<tbody>\n{2}</tbody></table></div>\n",
      markup_of_each(timing_headings(timings),
                     [](const auto& cell) { return markup("<th>{}</th>", cell); }),
      reach, body);
}

}  // namespace

Markup timing_section(const Timings& timings) {
  return markup(
      "<section id=\"timings\"><h2>Timings</h2>\n{}<details><summary>All, with the search for "
      "cliffs</summary>\n{}</details></section>\n",
      timing_plot(timings, TimingRows::Telling), timing_plot(timings, TimingRows::All));
}

}  // namespace bagcheck::html
