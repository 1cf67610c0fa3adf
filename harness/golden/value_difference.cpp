#include <fmt/format.h>

#include <set>

#include "core/values_json.hpp"
#include "golden/difference.hpp"

namespace bagcheck::golden {
namespace {

constexpr std::size_t kElementsInEvidence = 32;

enum class Knowledge : std::uint8_t {
  Exact,
  Right,  ///< Within the oracle's bound; the value is the oracle's.
  Summed  ///< Nothing but the sum of its block.
};

/// All that can be told about each element of a result.
struct Elements {
  std::vector<double> values;
  std::vector<Knowledge> knowledge;
  std::map<std::size_t, BlockSum> blocks{};

  BlockSum block_at(std::size_t start, const OracleTensor& oracle_values) const {
    const auto stored = blocks.find(start);
    return stored != blocks.end() ? stored->second : block_sum(values, start, oracle_values);
  }
};

Elements known_exactly(std::vector<double> values) {
  const std::size_t size = values.size();
  return {std::move(values), std::vector(size, Knowledge::Exact)};
}

Elements elements_of(const StoredResult& result, const OracleTensor& oracle_values) {
  if (result.values) return known_exactly(*result.values);
  const Summary& summary = *result.summary;
  std::vector<double> values = oracle_values.values;
  for (double& value : values) value = rounded(value, result.value_dtype());
  for (const auto& [flat, value] : summary.strays) values[flat] = value;
  if (digest_of_values(values) == summary.digest) return known_exactly(std::move(values));

  std::vector knowledge(values.size(), Knowledge::Right);
  for (const auto& [start, block] : summary.blocks) {
    const std::size_t size = std::min(Summary::kBlockSize, values.size() - start);
    std::ranges::fill(std::span(knowledge).subspan(start, size), Knowledge::Summed);
  }
  for (const auto& [flat, value] : summary.strays) knowledge[flat] = Knowledge::Exact;
  return {std::move(values), std::move(knowledge), summary.blocks};
}

std::uint64_t digest_of_result(const StoredResult& result) {
  return result.values ? digest_of_values(*result.values) : result.summary->digest;
}

class ValueComparer {
 public:
  ValueComparer(const PreparedCase& prepared, const StoredResult& before, const StoredResult& after,
                Match match)
      : name_(before.name),
        dtype_(before.form == Form::Dense ? after.value_dtype() : DType::Float64),
        yardstick_(oracle_values_for(prepared, name_, before.shape)),
        was_(elements_of(before, yardstick_)),
        now_(elements_of(after, yardstick_)),
        match_(match) {}

  std::optional<Difference> differing_elements() const {
    TensorEvidence evidence{label_of(name_), dtype_, yardstick_.shape};
    std::string detail;
    for (std::size_t flat = 0; flat < was_.values.size(); ++flat) {
      if (agree(flat)) continue;
      if (evidence.differing++ == 0) {
        detail = fmt::format("{} is {}, was {}", element_label(name_, flat, yardstick_.shape),
                             text_of(now_, flat), text_of(was_, flat));
      }
      if (evidence.elements.size() < kElementsInEvidence) evidence.elements.push_back(shown(flat));
    }
    if (evidence.differing == 0) return std::nullopt;
    if (evidence.differing > 1) {
      const bool partly_summed = !was_.blocks.empty() || !now_.blocks.empty();
      detail += fmt::format("; {}{} of {} elements differ", partly_summed ? "at least " : "",
                            evidence.differing, was_.values.size());
    }
    return Difference{symptom_of_values(name_), std::move(detail), std::move(evidence)};
  }

  std::optional<Difference> differing_block() const {
    std::set<std::size_t> starts;
    for (const Elements* side : {&was_, &now_}) {
      for (const auto& [start, block] : side->blocks) starts.insert(start);
    }
    for (const std::size_t start : starts) {
      const BlockSum was = was_.block_at(start, yardstick_);
      const BlockSum now = now_.block_at(start, yardstick_);
      if (sums_agree(was, now, start, yardstick_)) continue;
      const std::size_t last = std::min(start + Summary::kBlockSize, was_.values.size()) - 1;
      const std::string change =
          was.non_finite != now.non_finite
              ? "other elements are NaN or infinite"
              : fmt::format("the weighted sum is {}, was {}", now.sum, was.sum);
      return Difference{
          symptom_of_values(name_),
          fmt::format("from {} to {}, {}", element_label(name_, start, yardstick_.shape),
                      element_label(name_, last, yardstick_.shape), change)};
    }
    return std::nullopt;
  }

 private:
  bool agree(std::size_t flat) const {
    const Knowledge weakest = std::max(was_.knowledge[flat], now_.knowledge[flat]);
    if (weakest == Knowledge::Summed) return true;
    const double was = was_.values[flat];
    const double now = now_.values[flat];
    const auto right = [&](const Elements& side) {
      return side.knowledge[flat] == Knowledge::Right ||
             is_right(side.values[flat], yardstick_, flat);
    };
    if (weakest == Knowledge::Right) return right(was_) && right(now_);
    const double tolerance = yardstick_.tolerance_at(flat);
    if (identical(was, now)) return true;
    if (match_ == Match::Exact) return false;
    if (!right(was_) && !right(now_) && std::isfinite(now - was) &&
        std::abs(now - was) <=
            yardstick_.rounding_of_wrong(flat, was) + yardstick_.rounding_of_wrong(flat, now)) {
      return true;
    }
    if (yardstick_.copied && tolerance == 0) return false;
    return std::abs(now - was) <= 2 * tolerance || (right(was_) && right(now_));
  }

  std::string text_of(const Elements& side, std::size_t flat) const {
    const double tolerance = yardstick_.tolerance_at(flat);
    const std::string value = value_text(side.values[flat], dtype_);
    const bool vague = side.knowledge[flat] == Knowledge::Right && tolerance > 0;
    return vague ? fmt::format("{} (within {:.2g})", value, tolerance) : value;
  }

  ElementEvidence shown(std::size_t flat) const {
    return {coordinates_of(static_cast<std::int64_t>(flat), yardstick_.shape),
            was_.values[flat],
            match_ == Match::Exact ? 0 : 2 * yardstick_.tolerance_at(flat),
            std::nullopt,
            now_.values[flat],
            true};
  }

  ResultName name_;
  DType dtype_;
  OracleTensor yardstick_;
  Elements was_;
  Elements now_;
  Match match_;
};

}  // namespace

std::optional<Difference> value_difference(const PreparedCase& prepared, const StoredResult& before,
                                           const StoredResult& after, Match match) {
  const std::uint64_t was = digest_of_result(before);
  const std::uint64_t now = digest_of_result(after);
  if (was == now) return std::nullopt;
  const ValueComparer comparer(prepared, before, after, match);
  if (auto difference = comparer.differing_elements()) return difference;
  if (auto difference = comparer.differing_block()) return difference;
  if (match == Match::Bounded) return std::nullopt;
  return Difference{symptom_of_values(before.name),
                    fmt::format("{} has the digest {:016x}, had {:016x}; its summary shows no "
                                "change beyond rounding",
                                label_of(before.name), now, was)};
}

}  // namespace bagcheck::golden
