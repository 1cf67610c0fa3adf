#include "core/case_key.hpp"

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <ranges>

#include "core/tensor_file.hpp"
#include "support/limits.hpp"
#include "support/split_mix.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

constexpr std::size_t kKeyDigits = 12;

class ContentHash {
 public:
  std::uint64_t value() const { return SplitMix(state_).next(); }

  void add_case(const Case& test_case) {
    add(digest_of(test_case.signature->name));
    add_arguments(*test_case.signature, test_case.arguments);
    add(digest_of(name_of(test_case.autograd)));
    const Tensor* huge = table_with_skipped_rows(test_case);
    add(huge != nullptr ? huge->skipped_rows() : 0);
    if (huge != nullptr && huge->spreads_rows()) add(digest_of("spread_rows"));
    add(test_case.threads);
    if (test_case.guard != GuardSide::After) add(digest_of(name_of(test_case.guard)));
    if (test_case.call != kFunctionCall) add(digest_of(test_case.call));
    if (test_case.transform != Transform::None) add(digest_of(name_of(test_case.transform)));
    if (test_case.deterministic) add(digest_of("deterministic"));
    for (const SequenceStep& step : test_case.steps) {
      add(digest_of(name_of(step.action)));
      if (step.under != GradMode::Usual) add(digest_of(name_of(step.under)));
      add_arguments(*test_case.signature, step.arguments);
    }
    for (const Case& earlier : test_case.after) add_case(earlier);
  }

  void operator()(std::monostate /*absent*/) {}
  void operator()(bool flag) { add(flag ? 1 : 0); }
  void operator()(std::int64_t integer) { add(integer); }
  void operator()(const EnumValue& choice) { add(digest_of(choice.name)); }
  void operator()(double real) { add(std::isnan(real) ? 1 : std::bit_cast<std::uint64_t>(real)); }
  void operator()(const Tensor& tensor) {
    add(digest_of(name_of(tensor.dtype())));
    add(tensor.requires_grad() ? 1 : 0);
    add(tensor.rank());
    for (const std::int64_t size : tensor.shape()) add(size);
    for (const std::int64_t stride : tensor.view().strides) add(stride);
    add(tensor.view().offset);
    if (const auto& file = tensor.file();
        file && (tensor.count() > limits::kElements || !file->error.empty())) {
      // It may not fit in memory or be there at all, and a case that is skipped has a key too.
      add(digest_of(file->path.filename().string()));
      add(digest_of(file->name));
      return;
    }
    const auto add_all = [&](std::span<const double> values) {
      for (const double value : values) (*this)(value);
    };
    if (const auto& file = tensor.file();
        file && file->view == contiguous_view(file->shape) && !is_complex(tensor.dtype()))
      return read_in_parts(*file, add_all);
    const Tensor read = tensor.unread();
    add_all(read.values());
    add_all(read.imaginary());
  }

 private:
  void add_arguments(const Signature& signature, const std::vector<Argument>& arguments) {
    for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
      if (std::holds_alternative<std::monostate>(arguments[slot])) continue;
      add(digest_of(signature.parameters[slot].name));
      std::visit(*this, arguments[slot]);
    }
  }

  /// Small whole numbers differ only in a double's top bits, which the shift brings down.
  void add(std::uint64_t word) {
    state_ = (state_ ^ word ^ word >> 32) * 0x9e3779b97f4a7c15 + 1;
    state_ ^= state_ >> 29;
  }

  std::uint64_t state_ = 0;
};

CaseKey parse_key(std::string_view text, const JsonNode& place) {
  std::uint64_t bits = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), bits, 16);
  if (text.size() != kKeyDigits || parsed.ptr != text.data() + text.size()) {
    place.fail(fmt::format(R"(expected a case's key of {} hexadecimal digits, found "{}")",
                           kKeyDigits, shortened(text, 40)));
  }
  return CaseKey{bits};
}

}  // namespace

CaseKey key_of(const Case& test_case) {
  ContentHash hash;
  hash.add_case(test_case);
  return CaseKey{hash.value() >> (64 - 4 * kKeyDigits)};
}

std::string key_text(CaseKey key) {
  return fmt::format("{:0{}x}", static_cast<std::uint64_t>(key), kKeyDigits);
}

CaseKey read_key(const JsonNode& node) { return parse_key(node.string(), node); }

std::string keys_text(const CaseKeys& keys) {
  std::string text;
  for (const CaseKey key : keys) text.append(text.empty() ? "" : " ").append(key_text(key));
  return text;
}

CaseKeys read_keys(const JsonNode& node) {
  CaseKeys keys;
  const std::string text = node.string();
  for (const auto word : std::views::split(text, ' ')) {
    if (!word.empty()) keys.insert(keys.end(), parse_key({word.begin(), word.end()}, node));
  }
  return keys;
}

}  // namespace bagcheck
