#include "report/timing_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace bagcheck {

std::vector<const Timing*> shown_timings(const Timings& timings, TimingRows rows) {
  constexpr std::size_t kMostChanges = 6;
  std::vector<const Timing*> shown;
  for (const Timing& each : timings.passes) {
    if (!each.searched || rows == TimingRows::All) shown.push_back(&each);
  }
  // Each model's patterns stand together.
  std::ranges::stable_sort(shown, {}, [](const Timing* each) {
    return std::pair(each->searched, each->name.substr(0, each->name.find('/')));
  });
  for (const Trend trend : {Trend::Slower, Trend::Faster}) {
    std::vector<const Timing*> changed;
    for (const Timing& each : timings.passes) {
      if (rows == TimingRows::Telling && each.searched && each.against &&
          each.against->trend == trend)
        changed.push_back(&each);
    }
    std::ranges::stable_sort(changed, std::greater(), [](const Timing* each) {
      return std::abs(std::log(each->against->ratio));
    });
    std::copy_n(changed.begin(), std::min(changed.size(), kMostChanges), std::back_inserter(shown));
  }
  return shown;
}

TableRow timing_headings(const Timings& timings) {
  TableRow row = {"case", "table, batch", "pass",
                  "time", "GB/s",         "x torch " + shortened(timings.torch_device, 20)};
  if (!timings.against.empty())
    row.insert(row.end(), {"x " + shortened(timings.against, 30), "change"});
  return row;
}

TableRow timing_cells(const Timings& timings, const Timing& timing) {
  const auto number = [](double value) { return value > 0 ? fmt::format("{:.2f}", value) : "-"; };
  TableRow row = {shortened(timing.name, 60),
                  timing.shape,
                  std::string(name_of(timing.phase)),
                  time_text(timing.seconds),
                  number(timing.bytes_per_second / 1e9),
                  number(timing.torch_ratio.value_or(0))};
  if (timings.against.empty()) return row;
  const auto& shift = timing.against;
  row.push_back(
      shift ? fmt::format("{:.2f} ({:.2f} to {:.2f})", shift->ratio, shift->low, shift->high)
            : "-");
  row.emplace_back(shift ? name_of(shift->trend) : "-");
  return row;
}

}  // namespace bagcheck
