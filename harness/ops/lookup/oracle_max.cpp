#include <algorithm>
#include <tuple>
#include <utility>

#include "ops/lookup/evaluation.hpp"

namespace bagcheck::lookup {
namespace {

/// Who may win one column of one bag.
struct Contest {
  double value = 0;
  double slack = 0;
  /// The row of the first largest value; -1 in an empty bag.
  std::int64_t winner = -1;
  /// The row of each position that a right backend may pick.
  std::vector<std::int64_t> contenders;

  void decide(const Evaluation& evaluation, std::int64_t bag, std::int64_t column) {
    value = slack = 0;
    winner = -1;
    contenders.clear();
    double assured = -kUnspecified;
    evaluation.for_each_member(bag, [&](auto /*position*/, auto row) {
      const double own = evaluation.table_row(row)[column];
      const double doubt = std::isnan(own) ? kUnspecified : evaluation.table_slack(row, column);
      if (winner < 0 || own > value) std::tie(value, winner) = std::pair(own, row);
      assured = std::max(assured, own - doubt);
      if (doubt == kUnspecified) slack = kUnspecified;
    });
    evaluation.for_each_member(bag, [&](auto /*position*/, auto row) {
      const double doubt = evaluation.table_slack(row, column);
      if (slack != kUnspecified && evaluation.table_row(row)[column] + doubt < assured) return;
      contenders.push_back(row);
      slack = std::max(slack, doubt);
    });
  }
};

/// What the bags of one column send to one row.
struct Claims {
  /// With each tie going to the first.
  double first_wins = 0;
  /// Every term that may arrive.
  Sum reach;
  /// The size of the terms that may go elsewhere.
  double contested = 0;
  bool shared = false;
  bool unspecified = false;
};

void stake_claims(const Contest& contest, double upstream, std::vector<Claims>& claims) {
  if (contest.winner < 0) return;
  claims[contest.winner].first_wins += upstream;
  const bool tied =
      std::ranges::count(contest.contenders, contest.winner) != std::ssize(contest.contenders);
  // Positions of one row that tie may each take a share, and these shares round.
  const auto shares = static_cast<double>(tied ? 1 : contest.contenders.size());
  for (const std::int64_t row : contest.contenders) {
    Claims& claim = claims[row];
    claim.reach.add(upstream / shares);
    claim.shared |= contest.contenders.size() > 1;
    claim.unspecified |= contest.slack == kUnspecified;
    if (tied) claim.contested += std::abs(upstream);
  }
}

}  // namespace

Expected max_output(const Evaluation& evaluation) {
  Expected output = evaluation.zeros({}, output_shape(evaluation.lookup));
  Contest contest;
  std::size_t flat = 0;
  for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
    for (std::int64_t column = 0; column < evaluation.columns; ++column) {
      contest.decide(evaluation, bag, column);
      const double flushed = evaluation.arithmetic.storage.smallest_normal;
      const bool subnormal = contest.value != 0 && std::abs(contest.value) < flushed;
      output.set(flat++, contest.value, contest.slack + (subnormal ? flushed : 0));
    }
  }
  return output;
}

Expected max_table_gradient(const Evaluation& evaluation) {
  Expected gradient =
      evaluation.zeros({Role::Gradient, "weight"}, evaluation.lookup.weight.shape());
  const TermModel whole{.quantum = evaluation.upstream_quantum, .stored_terms = true};
  TermModel split = whole;
  split.divide(2, false);

  std::vector<std::int64_t> rows(evaluation.lookup.input.values().begin(),
                                 evaluation.lookup.input.values().end());
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  std::vector<Claims> claims(static_cast<std::size_t>(rows.empty() ? 0 : rows.back() + 1));
  Contest contest;
  for (std::int64_t column = 0; column < evaluation.columns; ++column) {
    for (std::int64_t bag = 0; bag < evaluation.bags(); ++bag) {
      contest.decide(evaluation, bag, column);
      stake_claims(contest, evaluation.upstream_row(bag)[column], claims);
    }
    Pool pool;
    for (const std::int64_t row : rows) {
      const Claims claim = std::exchange(claims[row], {});
      const std::int64_t flat = row * evaluation.columns + column;
      const bool open = claim.unspecified || !std::isfinite(claim.contested);
      const double rounding = open ? kUnspecified
                                   : slack_of(evaluation.accumulated(claim.reach),
                                              claim.shared ? split : whole, evaluation.arithmetic);
      gradient.set(static_cast<std::size_t>(flat), claim.first_wins * evaluation.passes,
                   open ? kUnspecified : rounding + claim.contested * evaluation.passes);
      if (claim.contested == 0) continue;
      pool.elements.push_back(flat);
      pool.slack += rounding;
    }
    if (!pool.elements.empty()) gradient.pools.push_back(std::move(pool));
  }
  return gradient;
}

}  // namespace bagcheck::lookup
