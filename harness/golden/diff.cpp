#include "golden/diff.hpp"

#include <fmt/format.h>

#include <deque>

#include "support/text.hpp"

namespace bagcheck::golden {
namespace {

constexpr std::size_t kLinesPerGroup = 10;

std::string heading_of(const Case& test_case, const Symptom& symptom) {
  const std::string subject = symptom.tensor.empty()                ? "how the call ends"
                              : symptom.kind == Kind::WrongGradient ? symptom.tensor + ".grad"
                              : symptom.kind == Kind::WrongShape
                                  ? "shape, dtype or form for " + symptom.tensor
                              : symptom.kind == Kind::MutatedInput ? symptom.tensor + " afterwards"
                                                                   : symptom.tensor;
  return fmt::format("{}: {}", test_case.signature->name, subject);
}

std::string absent_text(std::string_view file, const std::vector<std::string>& ids) {
  if (ids.empty()) return "";
  return fmt::format("only in the {} file ({})\n  {}\n\n", file, counted(std::ssize(ids), "case"),
                     first_few(ids));
}

}  // namespace

FileDiff diff_files(const File& before, const File& after, Match match) {
  // A case may be stored more than once; its copies pair up in their order.
  std::map<CaseKey, std::deque<std::size_t>> waiting;
  for (std::size_t index = 0; index < after.cases.size(); ++index) {
    waiting[key_of(after.cases[index].test_case)].push_back(index);
  }
  FileDiff diff;
  std::vector<bool> paired(after.cases.size());
  for (const GoldenCase& old : before.cases) {
    const PreparedCase prepared(old.test_case);
    std::deque<std::size_t>& partners = waiting[prepared.key()];
    if (partners.empty()) {
      diff.removed.push_back(old.id);
      continue;
    }
    const GoldenCase& partner = after.cases[partners.front()];
    paired[partners.front()] = true;
    partners.pop_front();
    const std::vector<Difference> found = differences(prepared, {old.snapshot, before.traits},
                                                      {partner.snapshot, after.traits}, match);
    ++(found.empty() ? diff.same : diff.changed);
    for (const Difference& difference : found) {
      diff.changes[heading_of(old.test_case, difference.symptom)].push_back(
          fmt::format("case {}: {}", shortened(partner.id, 80), difference.detail));
    }
  }
  for (std::size_t index = 0; index < paired.size(); ++index) {
    if (!paired[index]) diff.added.push_back(after.cases[index].id);
  }
  return diff;
}

std::string diff_text(const FileDiff& diff) {
  std::string text;
  for (const auto& [heading, lines] : diff.changes) {
    text += fmt::format("{} ({})\n", heading, counted(std::ssize(lines), "case"));
    const std::size_t shown = std::min(lines.size(), kLinesPerGroup);
    for (const std::string& line : std::span(lines).first(shown)) text += "  " + line + "\n";
    if (shown < lines.size()) text += fmt::format("  and {} more\n", lines.size() - shown);
    text += '\n';
  }
  text += absent_text("old", diff.removed) + absent_text("new", diff.added);
  if (diff.empty()) return fmt::format("SAME: {}\n", counted(diff.same, "case"));
  return text + fmt::format("DIFFERENT: {} changed, {} removed, {} added, {} the same\n",
                            diff.changed, diff.removed.size(), diff.added.size(), diff.same);
}

}  // namespace bagcheck::golden
