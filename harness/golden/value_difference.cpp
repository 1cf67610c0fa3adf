#include <fmt/format.h>

#include <set>

#include "golden/difference.hpp"
#include "judge/evidence.hpp"

namespace bagcheck::golden {
namespace {

/// How much a stored result tells of one element.
enum class Knowledge : std::uint8_t {
  Exact,
  Right,  ///< Within the oracle's bound; the value is the oracle's.
  Summed  ///< Only the sum of its block is stored.
};

/// A stored result, with its summary expanded.
struct Elements {
  std::vector<double> values;
  std::vector<Knowledge> knowledge;
  std::map<std::size_t, BlockSum> blocks{};

  BlockSum block_at(std::size_t start, const OracleTensor& oracle) const {
    const auto stored = blocks.find(start);
    return stored != blocks.end() ? stored->second : block_sum(values, start, oracle);
  }
};

Elements known_exactly(std::vector<double> values) {
  const std::size_t size = values.size();
  return {std::move(values), std::vector(size, Knowledge::Exact)};
}

Elements elements_of(const StoredResult& result, const OracleTensor& oracle) {
  if (result.values) return known_exactly(*result.values);
  const Summary& summary = *result.summary;
  std::vector<double> values = oracle.values;
  for (double& value : values) value = rounded(value, result.value_dtype());
  for (const auto& [flat, value] : summary.wrong_elements) values[flat] = value;
  if (digest_of_values(values) == summary.digest) return known_exactly(std::move(values));

  std::vector knowledge(values.size(), Knowledge::Right);
  for (const auto& [start, block] : summary.blocks) {
    const std::size_t size = std::min(Summary::kBlockSize, values.size() - start);
    std::ranges::fill(std::span(knowledge).subspan(start, size), Knowledge::Summed);
  }
  for (const auto& [flat, value] : summary.wrong_elements) knowledge[flat] = Knowledge::Exact;
  return {std::move(values), std::move(knowledge), summary.blocks};
}

std::uint64_t digest_of_result(const StoredResult& result) {
  return result.values ? digest_of_values(*result.values) : result.summary->digest;
}

/// Null for a result that lists its wrong elements, as private ones did before 0.3.0.
std::optional<Fingerprint> fingerprint_of_result(const PreparedCase& prepared,
                                                 const StoredResult& result) {
  if (result.summary && !result.summary->wrong_elements.empty()) return std::nullopt;
  if (result.summary) return result.summary->fingerprint;
  const OracleTensor oracle = oracle_values_for(prepared, result.name, result.shape);
  return summarise_privately(*result.values, oracle).fingerprint;
}

class ValueComparer {
 public:
  ValueComparer(const PreparedCase& prepared, const StoredResult& before, const StoredResult& after,
                Match match)
      : name_(before.name),
        dtype_(before.form == Form::Dense ? after.value_dtype() : DType::Float64),
        oracle_(oracle_values_for(prepared, name_, before.shape)),
        was_(elements_of(before, oracle_)),
        now_(elements_of(after, oracle_)),
        match_(match) {}

  std::optional<Difference> differing_elements() const {
    std::vector<std::size_t> changed;
    for (std::size_t flat = 0; flat < was_.values.size(); ++flat) {
      if (!agree(flat)) changed.push_back(flat);
    }
    if (changed.empty()) return std::nullopt;
    std::string detail =
        fmt::format("{} is {}, was {}", element_label(name_, changed.front(), oracle_.shape),
                    text_of(now_, changed.front()), text_of(was_, changed.front()));
    if (changed.size() > 1) {
      const bool partly_summed = !was_.blocks.empty() || !now_.blocks.empty();
      detail += fmt::format("; {}{} of {} elements differ", partly_summed ? "at least " : "",
                            changed.size(), was_.values.size());
    }
    OracleTensor reference{name_, dtype_, oracle_.shape, was_.values};
    if (match_ == Match::Bounded) reference.tolerance = oracle_.tolerance;
    for (double& tolerance : reference.tolerance) tolerance *= 2;
    return Difference{
        symptom_of_values(name_), std::move(detail),
        tensor_evidence(reference, &now_.values, nullptr, changed, Listing::WrongElements)};
  }

  std::optional<Difference> differing_block() const {
    std::set<std::size_t> starts;
    for (const Elements* side : {&was_, &now_}) {
      for (const auto& [start, block] : side->blocks) starts.insert(start);
    }
    for (const std::size_t start : starts) {
      const BlockSum was = was_.block_at(start, oracle_);
      const BlockSum now = now_.block_at(start, oracle_);
      if (sums_agree(was, now, start, oracle_)) continue;
      const std::size_t last = std::min(start + Summary::kBlockSize, was_.values.size()) - 1;
      const std::string change =
          was.non_finite != now.non_finite
              ? "other elements are NaN or infinite"
              : fmt::format("the weighted sum is {}, was {}", now.sum, was.sum);
      return Difference{symptom_of_values(name_),
                        fmt::format("from {} to {}, {}", element_label(name_, start, oracle_.shape),
                                    element_label(name_, last, oracle_.shape), change)};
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
      return side.knowledge[flat] == Knowledge::Right || is_right(side.values[flat], oracle_, flat);
    };
    if (weakest == Knowledge::Right) return right(was_) && right(now_);
    return match_ == Match::Exact ? identical(was, now)
                                  : differ_only_by_rounding(was, now, oracle_, flat);
  }

  std::string text_of(const Elements& side, std::size_t flat) const {
    const bool exact = side.knowledge[flat] != Knowledge::Right;
    return value_with_tolerance(side.values[flat], dtype_, exact ? 0 : oracle_.tolerance_at(flat));
  }

  ResultName name_;
  DType dtype_;
  OracleTensor oracle_;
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
  const auto old = prepared.is_private() ? fingerprint_of_result(prepared, before) : std::nullopt;
  const auto current = old ? fingerprint_of_result(prepared, after) : std::nullopt;
  Difference untold{symptom_of_values(before.name), label_of(before.name) + " has changed"};
  if (current) {
    if (!old->agrees_with(*current)) return untold;
  } else {
    const ValueComparer comparer(prepared, before, after, match);
    auto difference = comparer.differing_elements();
    if (!difference) difference = comparer.differing_block();
    if (difference) return prepared.is_private() ? untold : difference;
  }
  if (match == Match::Bounded) return std::nullopt;
  return Difference{symptom_of_values(before.name),
                    fmt::format("{} has the digest {:016x}, had {:016x}; its summary shows no "
                                "change beyond rounding",
                                label_of(before.name), now, was)};
}

}  // namespace bagcheck::golden
