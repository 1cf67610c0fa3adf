#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "ops/lookup/oracle/evaluation.hpp"

namespace bagcheck::lookup {
namespace {

/// Who may win one column of one bag.
struct Contest {
  double value = 0;
  double tolerance = 0;
  /// The row of the first largest value; -1 in an empty bag.
  std::int64_t winner = -1;
  /// The row of each position that a right backend may pick.
  std::vector<std::int64_t> contenders;

  void decide(const Evaluation& evaluation, std::int64_t bag, std::int64_t column) {
    value = tolerance = 0;
    winner = -1;
    contenders.clear();
    double assured = -kUnspecified;
    evaluation.for_each_member(bag, [&](auto /*position*/, auto row) {
      const double own = evaluation.table_row(row)[column];
      const double doubt = std::isnan(own) ? kUnspecified : evaluation.table_slack(row, column);
      if (winner < 0 || own > value) std::tie(value, winner) = std::pair(own, row);
      assured = std::max(assured, own - doubt);
      if (doubt == kUnspecified) tolerance = kUnspecified;
    });
    evaluation.for_each_member(bag, [&](auto /*position*/, auto row) {
      const double doubt = evaluation.table_slack(row, column);
      if (tolerance != kUnspecified && evaluation.table_row(row)[column] + doubt < assured) return;
      contenders.push_back(row);
      tolerance = std::max(tolerance, doubt);
    });
  }
};

/// What the bags of one column send to one row.
struct Shares {
  /// With each tie going to the first.
  double first_wins = 0;
  /// From the bags that it wins alone.
  double certain = 0;
  /// Every term that may arrive.
  Sum reach;
  /// The sums of the positive and of the negative terms that may go elsewhere.
  double may_gain = 0;
  double may_lose = 0;
  /// A row that it ties with, directly or through others. Following these ends at one row for all.
  std::int64_t tied_with = -1;
  bool shared = false;
  bool unspecified = false;

  double contested() const { return may_gain - may_lose; }
};

std::int64_t tie_group_of(std::int64_t row, std::vector<Shares>& shares) {
  std::int64_t group = row;
  while (shares[group].tied_with >= 0) group = shares[group].tied_with;
  while (row != group) row = std::exchange(shares[row].tied_with, group);
  return group;
}

void share_out(const Contest& contest, double upstream, std::vector<Shares>& shares) {
  if (contest.winner < 0) return;
  shares[contest.winner].first_wins += upstream;
  const bool tied =
      std::ranges::count(contest.contenders, contest.winner) != std::ssize(contest.contenders);
  if (!tied) shares[contest.winner].certain += upstream;
  // Positions of one row that tie may each take a share, and these shares round.
  const auto parts = static_cast<double>(tied ? 1 : contest.contenders.size());
  for (const std::int64_t row : contest.contenders) {
    Shares& share = shares[row];
    share.reach.add(upstream / parts);
    share.shared |= contest.contenders.size() > 1;
    share.unspecified |= contest.tolerance == kUnspecified;
  }
  if (!tied || upstream == 0) return;
  for (const std::int64_t row : std::set(contest.contenders.begin(), contest.contenders.end())) {
    (upstream < 0 ? shares[row].may_lose : shares[row].may_gain) += upstream;
    const std::int64_t group = tie_group_of(contest.winner, shares);
    if (const auto own = tie_group_of(row, shares); own != group) shares[own].tied_with = group;
  }
}

}  // namespace

OracleTensor max_output(const Evaluation& evaluation) {
  OracleTensor output = evaluation.zeros({}, output_shape(evaluation.lookup));
  Contest contest;
  std::size_t flat = 0;
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    for (std::int64_t column = 0; column < evaluation.columns; ++column) {
      contest.decide(evaluation, bag, column);
      const double flushed = evaluation.arithmetic.storage.smallest_normal;
      const bool subnormal = contest.value != 0 && std::abs(contest.value) < flushed;
      output.set(flat++, contest.value, contest.tolerance + (subnormal ? flushed : 0));
    }
  }
  return output;
}

OracleTensor max_tangent(const Evaluation& evaluation, const Tensor& table_tangent) {
  OracleTensor tangent = evaluation.zeros({}, output_shape(evaluation.lookup));
  const FloatFormat& format = evaluation.arithmetic.storage;
  Contest contest;
  std::size_t flat = 0;
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    for (std::int64_t column = 0; column < evaluation.columns; ++column, ++flat) {
      contest.decide(evaluation, bag, column);
      if (contest.winner < 0) continue;
      const auto at = [&](auto row) {
        return table_tangent.values()[row * evaluation.columns + column];
      };
      // Those that tie may mix in any shares, which round.
      double spread = 0;
      for (const std::int64_t row : contest.contenders) {
        spread = std::max(spread, std::abs(at(row) - at(contest.winner)));
      }
      const auto parts = static_cast<double>(contest.contenders.size());
      const double reach = std::abs(at(contest.winner)) + spread + format.smallest_normal;
      const double rounding = parts == 1 ? 0 : reach * rounding_growth(parts + 3, format);
      const bool open = contest.tolerance == kUnspecified || !std::isfinite(reach);
      tangent.set(flat, at(contest.winner), open ? kUnspecified : spread + rounding);
    }
  }
  return tangent;
}

OracleTensor max_table_gradient(const Evaluation& evaluation) {
  OracleTensor gradient =
      evaluation.zeros({Role::Gradient, "weight"}, evaluation.lookup.weight.shape());
  const TermModel whole{.quantum = evaluation.upstream.quantum, .stored_terms = true};
  TermModel split = whole;
  split.divide(2, false);

  std::vector<std::int64_t> rows(evaluation.lookup.input.values().begin(),
                                 evaluation.lookup.input.values().end());
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  std::vector<Shares> shares(static_cast<std::size_t>(rows.empty() ? 0 : rows.back() + 1));
  Contest contest;
  for (std::int64_t column = 0; column < evaluation.columns; ++column) {
    for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
      contest.decide(evaluation, bag, column);
      share_out(contest, evaluation.upstream[bag * evaluation.columns + column], shares);
    }
    std::map<std::int64_t, TieGroup> groups;
    for (const std::int64_t row : rows) {
      const Shares& share = shares[row];
      const std::int64_t flat = row * evaluation.columns + column;
      const bool open = share.unspecified || !std::isfinite(share.contested());
      const Sum reach = share.reach.times(evaluation.passes);
      const Arithmetic& arithmetic = evaluation.table_gradient_arithmetic;
      const double rounding =
          open ? kUnspecified : tolerance_of(reach, share.shared ? split : whole, arithmetic);
      if (!open && rounding == kUnspecified) {
        // A row that ties may get nothing.
        TermModel model = whole;
        if (share.shared) model.inherited_error = 1;
        gradient.confine(static_cast<std::size_t>(flat), range_of(reach, model, arithmetic));
      }
      const double contested = share.contested() * evaluation.passes;
      gradient.set(static_cast<std::size_t>(flat), share.first_wins * evaluation.passes,
                   open ? kUnspecified : rounding + contested);
      if (contested == 0) continue;
      gradient.add_tie_spread(static_cast<std::size_t>(flat), contested);
      // A row gets between none and all of each tied bag, and the rows that tie get the whole.
      const double middle = share.certain + (share.may_gain + share.may_lose) / 2;
      if (!open)
        gradient.tie_groups.push_back(
            {{flat}, middle * evaluation.passes, rounding + contested / 2});
      TieGroup& group = groups[tie_group_of(row, shares)];
      group.elements.push_back(flat);
      group.total += share.first_wins * evaluation.passes;
      group.tolerance += rounding;
    }
    for (auto& [row, group] : groups) gradient.tie_groups.push_back(std::move(group));
    for (const std::int64_t row : rows) shares[row] = {};
  }
  return gradient;
}

}  // namespace bagcheck::lookup
