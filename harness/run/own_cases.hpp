#pragma once

#include <map>

#include "backend/observation.hpp"
#include "backend/session.hpp"

// The cases of --named. A run that passes without them must say so.
namespace bagcheck {

/// Lowers the threads of each case that a backend excludes only for those: a captured case has as
/// many as its machine had. Returns a notice, or "" if no case has changed.
std::string fit_threads(std::vector<Case>& cases, const Session& session);

/// Counts which of them one backend has judged.
class OwnCaseTally {
 public:
  OwnCaseTally(const Backend& backend, CaseKeys own) : backend_(backend), own_(std::move(own)) {}

  /// These take any case, and count only the user's.
  void count(const PreparedCase& prepared, const Assessment& assessment);
  void count_unsupported(const PreparedCase& prepared);

  const OwnCases& counts() const { return counts_; }
  /// One for each reason, with the names of the cases that it kept from being judged.
  std::vector<std::string> notices() const;

 private:
  void add(const PreparedCase& prepared, const std::string& reason);

  const Backend& backend_;
  CaseKeys own_;
  OwnCases counts_;
  std::map<std::string, std::set<std::string>> unjudged_;
};

CaseKeys keys_of_cases(std::span<const Case> cases);

}  // namespace bagcheck
