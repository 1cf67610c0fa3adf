#include "run/support_probe.hpp"

#include <algorithm>

#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "query/condition_json.hpp"
#include "run/size_limits.hpp"
#include "support/interrupt.hpp"

namespace bagcheck {
namespace {

/// Every case has a value of each of these, so they cannot be switched off to test another option.
constexpr std::array kBasicOptions = {
    "dtype=float32",     "dtype=float64",       "dtype=float16",      "dtype=bfloat16",
    "index_dtype=int64", "index_dtype=int32",   "mode=sum",           "mode=mean",
    "mode=max",          "input_rank=1",        "input_rank=2",       "input_rank>2",
    "input_rank=0",      "offsets_dtype=int64", "offsets_dtype=int32"};
/// Each comes after those that it needs.
constexpr std::array kExtraOptions = {
    "backward",
    "sparse",
    "scale_grad_by_freq",
    "padding_idx",
    "per_sample_weights",
    "per_sample_weights_grad",
    "include_last_offset",
    "max_norm",
    "weight_layout=strided|gapped|transposed|broadcast",
    "input_layout=strided|gapped|transposed|broadcast",
    "offsets_layout=strided|broadcast",
    "per_sample_weights_layout=strided|gapped|transposed|broadcast",
    "grad_output_layout=strided|gapped|transposed|broadcast"};
/// An error on anything else is more likely a bug than a limit.
constexpr std::string_view kOrdinaryCases =
    "transform=none,dtype=float32|float64|float16|bfloat16,!invalid,indices>0,"
    "columns>0,!empty_bag,threads=1,!steps,!deterministic";

constexpr int kCasesToFindAResult = 24;
constexpr int kCasesInIsolation = 3;
constexpr int kCasesToConfirm = 16;
constexpr int kCasesToExplore = 60;
constexpr std::size_t kTimedRepeats = 5;

std::vector<Condition> options_of(std::span<const char* const> filters) {
  std::vector<Condition> options;
  for (const char* filter : filters) options.push_back(parse_filter(filter, "an option"));
  return options;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

class Prober {
 public:
  explicit Prober(Backend& backend) : backend_(backend) {
    options_ = options_of(kBasicOptions);
    options_.insert(options_.end(), extras_.begin(), extras_.end());
  }

  SupportProbe run() && {
    for (const std::string name : {"embedding_bag", "embedding"}) {
      const Condition op = parse_filter(name, "an operator");
      const bool has_function = std::ranges::count(backend_.hello.missing_operators, name) == 0;
      const Condition function = parse_filter("call=function", "a call");
      const Condition prepared = parse_filter("call=prepared", "a call");
      if (has_function) probe_sizes(op, function);
      if (backend_.hello.has("prepare_" + name)) probe_sizes(both(op, prepared), prepared);
      call_ = has_function ? function : prepared;
      probe_operator(op);
    }
    // A late case may have shown that a refusal has exceptions.
    std::erase_if(result_.refusals, [&](const Refusal& each) { return was_answered(each.when); });
    if (answered_.empty()) {
      result_.refusals.clear();
      result_.only_error = first_error_;
    }
    join_operators();
    result_.seconds_for_new_shape = median_of(new_shape_seconds_);
    result_.seconds_for_known_shape = median_of(known_shape_seconds_);
    return std::move(result_);
  }

 private:
  struct Refused {
    Features features;
    std::string error;
  };

  bool must_stop() const { return interrupted() || backend_.is_out_of_time(); }

  bool was_answered(const Condition& condition) const {
    return std::ranges::any_of(answered_,
                               [&](const auto& each) { return condition.matches(each); });
  }

  std::vector<Condition> known_exclusions() const {
    std::vector<Condition> all = backend_.exclusions();
    for (const Refusal& refusal : result_.refusals) all.push_back(refusal.when);
    return all;
  }

  std::optional<Outcome> timed_run(const PreparedCase& prepared, std::vector<double>& seconds) {
    const auto start = Clock::now();
    std::optional<Outcome> outcome = backend_.run_one(prepared, backend_.workers.timeout);
    if (outcome && outcome->status == Status::Completed) {
      seconds.push_back(Seconds(Clock::now() - start).count());
    }
    return outcome;
  }

  bool has_wrong_result(const PreparedCase& prepared, const Outcome& outcome) const {
    const JudgingRules& rules = backend_.rules;
    return std::ranges::any_of(
        compare(prepared, outcome, rules.capabilities, rules.access).discrepancies,
        [](const Discrepancy& each) { return each.symptom.kind != Kind::UnexpectedError; });
  }

  /// A backward that raises may follow a wrong forward. That stays in sight only if it needs no
  /// backward to show.
  bool hides_wrong_result(const PreparedCase& prepared, const Outcome& outcome) {
    if (!has_wrong_result(prepared, outcome)) return false;
    Case forward = prepared.test_case();
    forward.autograd = Autograd::Off;
    const PreparedCase alone(std::move(forward));
    const auto again = backend_.run_one(alone, backend_.workers.timeout);
    return !again || !has_wrong_result(alone, *again);
  }

  /// Null unless the backend raised.
  std::optional<Refused> try_case(const PreparedCase& prepared) {
    const std::optional<Outcome> outcome = timed_run(prepared, new_shape_seconds_);
    if (!outcome) return std::nullopt;
    ++result_.cases;
    if (outcome->status == Status::Raised && !hides_wrong_result(prepared, *outcome)) {
      if (first_error_.empty()) first_error_ = outcome->message;
      return Refused{prepared.features(), outcome->message};
    }
    answered_.push_back(prepared.features());
    result_.wrong += has_wrong_result(prepared, *outcome) ? 1 : 0;
    if (outcome->status == Status::Completed && known_shape_seconds_.size() < kTimedRepeats) {
      timed_run(prepared, known_shape_seconds_);
    }
    return std::nullopt;
  }

  /// Up to `count` cases that PyTorch itself gets right.
  std::vector<PreparedCase> cases_with(const Condition& condition, std::vector<Condition> excluded,
                                       int count) {
    for (const Expectation& expectation : backend_.rules.cpu_deviations) {
      if (expectation.is_hazard() || expectation.has_kind(Kind::UnexpectedError))
        excluded.push_back(expectation.when);
    }
    CaseStream stream({.seed = seeds_++,
                       .size = Size::Small,
                       .only = both(both(ordinary_, call_), condition),
                       .excluded = std::move(excluded)});
    std::vector<PreparedCase> cases;
    while (std::ssize(cases) < count) {
      Group group = stream.next();
      if (group.empty()) break;
      cases.emplace_back(std::move(group.back()));
    }
    return cases;
  }

  /// The first error, if there are such cases and all of them raise.
  std::optional<std::string> error_of_all(const Condition& condition,
                                          std::vector<Condition> excluded, int count) {
    std::optional<std::string> error;
    for (const PreparedCase& prepared : cases_with(condition, std::move(excluded), count)) {
      const auto refused = must_stop() ? std::nullopt : try_case(prepared);
      if (!refused) return std::nullopt;
      if (!error) error = refused->error;
    }
    return error;
  }

  /// Drafts the condition if its cases raise, apart from those that are `set_aside` or known to.
  bool draft_if_refused(const Condition& condition, std::vector<Condition> set_aside, int count) {
    if (was_answered(condition)) return false;
    std::ranges::copy(known_exclusions(), std::back_inserter(set_aside));
    const auto error = error_of_all(condition, std::move(set_aside), count);
    if (error) result_.refusals.push_back({condition, *error});
    return error.has_value();
  }

  /// Tries each refusal from this position on with all the options that the others leave.
  void confirm_refusals(std::size_t first) {
    std::vector<Refusal>& refusals = result_.refusals;
    for (std::size_t left = refusals.size() - first; left > 0; --left) {
      const Condition condition = refusals[first].when;
      refusals.erase(refusals.begin() + static_cast<std::ptrdiff_t>(first));
      draft_if_refused(condition, {}, kCasesToConfirm);
    }
  }

  /// With only options that have worked beside it, so that an error is its own.
  void probe_option(const Condition& op, const Condition& option) {
    std::vector<Condition> untried;
    for (const Condition& other : options_) {
      if (other != option && !was_answered(both(op, other))) untried.push_back(other);
    }
    // An input of another rank brings offsets with it, or loses them.
    if (option.terms().front().feature->is_count()) {
      std::erase_if(untried, [](const Condition& other) {
        return other.find(feature_named("offsets_dtype")) != nullptr;
      });
    }
    draft_if_refused(both(op, option), std::move(untried), kCasesInIsolation);
  }

  /// Looks for one or two options of a refused case that never gave a result together.
  void explain(const Condition& op, const Features& features) {
    std::vector<Condition> own = {parse_filter("weight_grad", "an option")};
    own.insert(own.begin(), options_.begin(), options_.end());
    std::erase_if(own, [&](const Condition& option) { return !option.matches(features); });
    for (std::size_t distance = 0; distance < own.size(); ++distance) {
      for (std::size_t first = 0; first + distance < own.size(); ++first) {
        if (draft_if_refused(both(op, both(own[first], own[first + distance])), {},
                             kCasesToConfirm))
          return;
      }
    }
  }

  void probe_sizes(const Condition& shown, const Condition& call) {
    const auto error_of = [&](const Case& test_case) {
      const auto refused = must_stop() ? std::nullopt : try_case(PreparedCase(test_case));
      return refused ? std::optional(refused->error) : std::nullopt;
    };
    for (Refusal& refusal : size_limits(both(shown, call), known_exclusions(), error_of)) {
      refusal.when.drop(feature::kCall);
      result_.refusals.push_back({both(refusal.when, shown), refusal.error});
    }
  }

  void probe_operator(const Condition& op) {
    const std::size_t first = result_.refusals.size();
    if (!draft_if_refused(op, extras_, kCasesToFindAResult)) {
      for (const Condition& option : options_) probe_option(op, option);
    }
    confirm_refusals(first);
    for (const PreparedCase& prepared : cases_with(op, known_exclusions(), kCasesToExplore)) {
      if (must_stop() || any_matches(known_exclusions(), prepared.features())) continue;
      if (const auto refused = try_case(prepared)) explain(op, refused->features);
    }
  }

  /// A refusal need not name its operator if the other one has no result with it either.
  void join_operators() {
    std::vector<Refusal> joined;
    for (Refusal refusal : result_.refusals) {
      Condition general = refusal.when;
      general.drop(feature::kOp);
      if (!general.terms().empty() && !was_answered(general)) refusal.when = general;
      if (std::ranges::count(joined, refusal.when, &Refusal::when) == 0) joined.push_back(refusal);
    }
    result_.refusals = std::move(joined);
  }

  Backend& backend_;
  /// The one that options are tried with.
  Condition call_;
  Condition ordinary_ = parse_filter(kOrdinaryCases, "the ordinary cases");
  std::vector<Condition> extras_ = options_of(kExtraOptions);
  std::vector<Condition> options_;
  /// Of the cases that did not raise, right or wrong.
  std::vector<Features> answered_;
  std::vector<double> new_shape_seconds_;
  std::vector<double> known_shape_seconds_;
  std::string first_error_;
  std::uint64_t seeds_ = 0;
  SupportProbe result_;
};

}  // namespace

SupportProbe probe_support(Backend& backend) { return Prober(backend).run(); }

}  // namespace bagcheck
