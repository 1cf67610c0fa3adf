#include "backend/session.hpp"

#include <fmt/format.h>

#include "catalog/catalog.hpp"
#include "ops/registry.hpp"
#include "runner/process_runner.hpp"
#include "support/errors.hpp"

namespace bagcheck {
namespace {

/// Conditions for the cases that both lists match.
std::vector<Condition> common_to(const std::vector<Condition>& ones,
                                 const std::vector<Condition>& others) {
  std::vector<Condition> common;
  for (const Condition& one : ones) {
    for (const Condition& other : others) {
      const Condition shared = both(one, other);
      const auto is_wider = [&](const Condition& known) { return shared.implies(known); };
      if (!shared.is_possible() || std::ranges::any_of(common, is_wider)) continue;
      std::erase_if(common, [&](const Condition& known) { return known.implies(shared); });
      common.push_back(shared);
    }
  }
  return common;
}

void add_claimed_operators(const Capabilities& capabilities, std::vector<std::string>& names) {
  for (std::int64_t position = 0; const OperatorSpec* op : operators()) {
    const bool named = std::ranges::any_of(capabilities.claims, [&](const Condition& claim) {
      const Term* term = claim.find(feature::kOp);
      return term != nullptr && term->allows(position);
    });
    if (named && !op->required && std::ranges::count(names, op->signature.name) == 0) {
      names.emplace_back(op->signature.name);
    }
    ++position;
  }
}

}  // namespace

std::vector<Profile> load_profiles(const BackendChoice& choice, const Installation& installation) {
  const std::vector<std::string> defaults = {"cpu", "lazy"};
  std::vector<Profile> profiles;
  for (const std::string& selector : choice.selectors.empty() ? defaults : choice.selectors) {
    Profile profile = load_profile(selector, choice.python, installation);
    const auto same = std::ranges::find(profiles, profile.name, &Profile::name);
    if (same == profiles.end()) {
      profiles.push_back(std::move(profile));
    } else if (same->selector != profile.selector) {
      throw InputError(fmt::format(R"({}: at name: {} is called "{}" too)", selector,
                                   same->selector[1], profile.name));
    }
  }
  return profiles;
}

Session::Session(const BackendChoice& choice, const std::vector<Profile>& profiles,
                 const Installation& installation) {
  BackendStarter starter(process_runners(installation), choice.options);
  start(profiles, starter);
  if (!choice.selectors.empty() || backends.empty()) return;
  BackendChoice present = choice;
  present.selectors = backends.front()->hello.accelerators;
  if (!present.selectors.empty()) start(load_profiles(present, installation), starter);
}

Session::Session(const std::vector<Profile>& profiles, const RunnerFactory& factory,
                 const BackendOptions& options) {
  BackendStarter starter(factory, options);
  start(profiles, starter);
}

void Session::start(const std::vector<Profile>& profiles, BackendStarter& starter) {
  const auto attempt = [&](const Profile& profile, auto step) {
    try {
      step();
    } catch (const RunError& error) {
      unusable.push_back({profile.name, profile.selector, profile.launch, {}, error.what()});
      unusable.back().portable_launch = profile.portable_launch;
    }
  };
  std::vector<std::unique_ptr<Backend>> starting;
  for (const Profile& profile : profiles) {
    attempt(profile, [&] { starting.push_back(starter.start(profile)); });
  }
  for (auto& backend : starting) {
    attempt(backend->profile, [&] {
      starter.await(*backend);
      backends.push_back(std::move(backend));
    });
  }
}

void Session::complete(Selection& selection, std::optional<Size> size, std::int64_t default_cases) {
  std::int64_t most_cases = backends.empty() ? default_cases : 0;
  selection.size = size.value_or(Size::All);
  selection.excluded.assign(backends.empty() ? 0 : 1, Condition());
  for (const auto& backend : backends) {
    const Profile& profile = backend->profile;
    most_cases = std::max(most_cases, profile.cases.value_or(default_cases));
    if (profile.size && !size) selection.size = std::min(selection.size, *profile.size);
    selection.cases_per_shape = std::max(selection.cases_per_shape, profile.cases_per_shape);
    selection.excluded = common_to(selection.excluded, backend->exclusions());
    add_claimed_operators(profile.capabilities, selection.claimed_operators);
  }
  if (selection.cases || selection.seconds) return;
  selection.cases = most_cases;
  for (const auto& backend : backends) {
    const std::int64_t own = backend->profile.cases.value_or(default_cases);
    if (own < most_cases) backend->generated_cases = own;
  }
}

Clock::time_point Session::limit_time(const Selection& selection) {
  if (!selection.seconds) return Clock::time_point::max();
  const auto deadline =
      created_ + std::chrono::duration_cast<Clock::duration>(Seconds(*selection.seconds));
  for (const auto& backend : backends) backend->deadline = deadline;
  return deadline;
}

std::size_t Session::batch_size() const {
  std::size_t size = 512;
  std::size_t jobs = 1;
  for (const auto& backend : backends) {
    if (const auto cases = backend->profile.cases) {
      size = std::clamp<std::size_t>(*cases / 40, 4, size);
    }
    jobs = backend->workers.runners.size();
  }
  return size * jobs;
}

}  // namespace bagcheck
