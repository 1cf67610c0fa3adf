#include "gtest/adapter/checks.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <set>

#include "catalog/catalog.hpp"
#include "gtest/results.hpp"
#include "run/run.hpp"
#include "runner/process_runner.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace bagcheck::gtest {
namespace {

/// What the checks of one suite share.
struct Target {
  Profile profile;
  Installation installation;
};

/// GoogleTest runs one suite at a time, and `stop_runners` follows each.
std::optional<Session> current_session;

Installation installation_of_this_library() {
  Dl_info library{};
  ::dladdr(&current_session, &library);
  return Installation::around(
      std::filesystem::canonical(library.dli_fname).parent_path().parent_path() / "bin");
}

template <typename Step>
Result on_backend(const Target& target, const Step& step) try {
  if (!current_session) {
    current_session.emplace(std::vector{target.profile}, process_runners(target.installation),
                            BackendOptions());
  }
  if (!current_session->unusable.empty()) throw RunError(begin_report(*current_session).error);
  return step(*current_session);
} catch (const std::exception& error) {
  return {Result::Status::Failed, printable(error.what())};
}

/// In a filter, '-', ':' and '.' have meanings, so only letters and digits are kept.
class TestNames {
 public:
  std::string add(std::string text) {
    const auto is_kept = [](char c) {
      return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    };
    std::ranges::replace_if(text, std::not_fn(is_kept), '_');
    std::string name = text;
    for (int copy = 2; !taken_.insert(name).second; ++copy) name = fmt::format("{}_{}", text, copy);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

std::vector<Check> checks_of(const std::shared_ptr<const Target>& target, const std::string& suite,
                             const std::vector<Case>& own, const Options& options) {
  std::vector<Check> checks;
  TestNames names;
  const auto add = [&](const std::string& name, const auto& step) {
    checks.push_back(
        {suite, names.add(name), [target, step] { return on_backend(*target, step); }});
  };
  const Profile& profile = target->profile;
  for (const Case& each :
       listed_cases({{.size = profile.size.value_or(Size::All)}, shipped_cases(), own})) {
    add("named_" + each.name, [each](Session& session) { return check_named_case(session, each); });
  }
  for (int slice = 1; slice <= options.slices && options.cases != 0; ++slice) {
    const Selection selection{.seed = options.seed,
                              .cases = options.cases,
                              .source = Source::Generated,
                              .shard = {slice, options.slices}};
    add(fmt::format("generated_{}_of_{}", slice, options.slices),
        [selection](Session& session) { return check_slice(session, selection); });
  }
  if (std::ranges::count(profile.expectations, false, &Expectation::shipped) > 0) {
    add("expectations", &check_expectations);
  }
  return checks;
}

void validate(const Options& options) {
  if (options.backends.empty()) throw InputError("Options::backends: no backend is named");
  if (options.cases.value_or(0) < 0) throw InputError("Options::cases: expected 0 or more");
  if (options.slices < 1) throw InputError("Options::slices: expected 1 or more");
}

}  // namespace

Listing list_checks(const Options& options) try {
  validate(options);
  const Installation installation = installation_of_this_library();
  const std::vector<Case> own =
      load_cases(case_files({options.named_folders.begin(), options.named_folders.end()}));
  // Kept across calls: two backends in one suite would share a session.
  static TestNames suites;
  Listing listing;
  for (const Profile& profile : load_profiles({options.backends}, installation)) {
    std::ranges::move(checks_of(std::make_shared<const Target>(Target{profile, installation}),
                                suites.add("bagcheck_" + profile.name), own, options),
                      std::back_inserter(listing.checks));
  }
  return listing;
} catch (const std::exception& error) {
  return {{}, printable(error.what())};
}

void stop_runners() { current_session.reset(); }

}  // namespace bagcheck::gtest
