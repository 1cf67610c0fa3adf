#include "trace.hpp"

#include <algorithm>
#include <mutex>
#include <string_view>

namespace bagcheck::native {
namespace {

constexpr std::string_view kAten = "aten::";

// A callback is a plain function, and a device's backward calls it from a thread of its own.
std::mutex traced_mutex;
std::vector<std::string> traced_names;

std::unique_ptr<at::ObserverContext> note_operator(const at::RecordFunction& call) {
  const std::string_view name = call.name();
  const std::scoped_lock lock(traced_mutex);
  if (name.starts_with(kAten) && std::ranges::count(traced_names, name) == 0) {
    traced_names.emplace_back(name);
  }
  return nullptr;
}

}  // namespace

OperatorTrace::OperatorTrace()
    : callback_(at::addThreadLocalCallback(at::RecordFunctionCallback(note_operator))) {}

OperatorTrace::~OperatorTrace() {
  at::removeCallback(callback_);
  const std::scoped_lock lock(traced_mutex);
  traced_names.clear();
}

std::vector<std::string> OperatorTrace::operators(const std::vector<std::string>& kernels) const {
  const std::scoped_lock lock(traced_mutex);
  std::vector<std::string> names;
  for (const std::string& name : traced_names) {
    if (std::ranges::count(kernels, name.substr(kAten.size())) > 0) names.push_back(name);
  }
  return names;
}

}  // namespace bagcheck::native
