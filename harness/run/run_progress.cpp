#include "run/run_progress.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/text.hpp"

namespace bagcheck {
namespace {

std::string not_reached_text(const NotReached& left, const std::optional<Coverage>& coverage) {
  std::vector<std::string> parts;
  const auto add = [&](std::int64_t count, std::string_view before, std::string_view noun) {
    if (count > 0) parts.push_back(fmt::format("{}{}", before, counted(count, noun)));
  };
  add(left.named_cases, "", "named case");
  add(left.generated_cases, "", "generated case");
  if (coverage) add(coverage->pairs.valid - coverage->pairs.covered, "", "option pair");
  add(left.witnesses, "the witness of ", "expectation");
  add(left.shrinks, "the smallest case of ", "finding");
  return parts.empty() ? ""
                       : fmt::format("--time ran out; not reached: {}", fmt::join(parts, ", "));
}

}  // namespace

void RunProgress::count(const Batch& batch, std::size_t recorded) {
  const auto origins = std::span(batch.origins).first(recorded);
  listed_ += std::ranges::count(origins, Origin::Listed);
  generated_ += std::ranges::count(origins, Origin::Generated);
  progress_.done = batch.progress.value_or(0);
  publish();
}

void RunProgress::set_activity(std::string activity) {
  progress_.activity = std::move(activity);
  publish();
}

void RunProgress::publish() {
  if (!listener_) return;
  if (selection_.seconds) {
    const double left = Seconds(deadline_ - Clock::now()).count();
    progress_.done = std::max(progress_.done, 1 - left / *selection_.seconds);
  }
  progress_.findings = 0;
  for (const BackendReport* backend : backends_) {
    progress_.cases = std::max(progress_.cases, backend->counts.total());
    progress_.findings += std::ranges::count(backend->findings, false, &Finding::expected);
  }
  listener_(progress_);
}

void RunProgress::note_what_is_missing(const CaseSource& source, std::int64_t unchecked_witnesses,
                                       Report& report) const {
  const auto note = [&](const std::string& text) {
    if (!text.empty()) report.backends.front().notices.push_back(text);
  };
  if (source.ran_dry()) {
    note(fmt::format("the generators found only {} within --only and the profile's capabilities",
                     counted(generated_, "case")));
  }
  if (!selection_.seconds) return;
  NotReached left{.named_cases = source.listed() - listed_, .witnesses = unchecked_witnesses};
  if (selection_.cases && generates_cases(selection_) && !source.ran_dry() &&
      Clock::now() >= deadline_) {
    left.generated_cases =
        std::max<std::int64_t>(*selection_.cases / selection_.shard.count - generated_, 0);
  }
  for (const BackendReport& backend : report.backends) {
    left.shrinks += std::ranges::count(backend.findings, true, &Finding::cut_short);
  }
  report.not_reached = left;
  if (Clock::now() >= deadline_ || left != NotReached())
    note(not_reached_text(left, report.coverage));
}

}  // namespace bagcheck
