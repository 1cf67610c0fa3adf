#include <fmt/format.h>

#include <algorithm>

#include <charconv>
#include "core/elements.hpp"
#include "protocol/call.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck::protocol {
namespace {

constexpr std::int64_t kMostResults = 64 + limits::kPreparedCalls;

const Output& output_named(const Signature& signature, std::string_view name) {
  const auto output = std::ranges::find(signature.outputs, name, &Output::name);
  if (output == signature.outputs.end()) throw ProtocolError("an output that the call lacks");
  return *output;
}

/// A runner puts the step before the name, as labels do.
ResultName name_in_sequence(Role role, std::string_view name, const Case& test_case) {
  std::size_t step = 0;
  std::from_chars(name.data() + (name.find('[') + 1), name.data() + name.size(), step);
  for (const ResultName& each : result_names(test_case)) {
    if (each.role == role && each.step.value_or(step) == step &&
        label_of({Role::Output, each.tensor, each.step}) == name)
      return each;
  }
  throw ProtocolError("a result that the sequence lacks");
}

/// Without a tensor for an argument that only the call has, and not the case.
ResultName decode_name(FrameReader& frame, const Case& test_case) {
  const Role role = frame.enumerator(Role::Tangent);
  const std::string_view name = frame.text();
  if (!test_case.steps.empty()) return name_in_sequence(role, name, test_case);
  const Signature& called = test_case.called();
  if (role == Role::Output || role == Role::Tangent) {
    const Output& output = output_named(called, name);
    return output.gradient_of.empty() ? ResultName{role, output.name}
                                      : ResultName{Role::Gradient, output.gradient_of};
  }
  const Signature& signature = *test_case.signature;
  const bool second_derivative = test_case.transform == Transform::DoubleBackward &&
                                 role == Role::Gradient && signature.has(name) &&
                                 std::ranges::count(signature.outputs, name, &Output::upstream) > 0;
  if (test_case.tensor(name) != nullptr || second_derivative) {
    return {role, test_case.parameter(signature.slot_of(name)).name};
  }
  if (&called != &signature && called.has(name)) return {role, ""};
  throw ProtocolError("a result for a tensor that was not sent");
}

Shape decode_shape(FrameReader& frame) {
  Shape shape(static_cast<std::size_t>(frame.word_up_to(64)));
  double extent = 1;
  for (std::int64_t& size : shape) {
    size = frame.word_up_to(limits::kExactInteger);
    extent *= std::max(static_cast<double>(size), 1.0);
  }
  if (extent > limits::kExactInteger) throw ProtocolError("a shape that overflows");
  return shape;
}

std::vector<double> decode_values(FrameReader& frame, std::int64_t count, DType dtype,
                                  const Call& call) {
  if (count > call.element_limit) throw ProtocolError("more values than were asked for");
  return unpack(frame.blob(static_cast<std::size_t>(count) * byte_size(real_dtype(dtype))), dtype);
}

/// Which of the table's own rows the backend's row is; null for a skipped one, and -1 outside.
std::optional<double> own_row(const Call& call, const Tensor& table, double row) {
  double own =
      (row - static_cast<double>(table.first_row())) / static_cast<double>(table.row_step());
  if (call.in_use) {
    const auto found = std::ranges::equal_range(call.in_use->rows, static_cast<std::int64_t>(row));
    own = found.empty() ? -1 : static_cast<double>(found.begin() - call.in_use->rows.begin());
  }
  const bool inside = row >= 0 && row < static_cast<double>(table.full_shape().front());
  return inside && (own < 0 || std::trunc(own) != own) ? std::nullopt
                                                       : std::optional(inside ? own : -1);
}

/// Adds the entries up in float64: coalescing in the dtype would round. `huge` may be null.
void decode_sparse(FrameReader& frame, const Call& call, const Tensor* huge, Result& result) {
  const auto sparse_dims = static_cast<std::size_t>(frame.word_up_to(std::ssize(result.shape)));
  const std::int64_t entries = frame.word_up_to(call.element_limit);
  const bool coalesced = frame.word() != 0;
  const std::int64_t width = element_count(
      Shape(result.shape.begin() + static_cast<std::ptrdiff_t>(sparse_dims), result.shape.end()));
  if (width > call.element_limit) throw ProtocolError("more values than were asked for");
  const std::vector<double> indices =
      decode_values(frame, entries * static_cast<std::int64_t>(sparse_dims), DType::Int64, call);
  const std::vector<double> values = decode_values(frame, entries * width, result.dtype, call);
  if (element_count(result.shape) > call.element_limit) return;

  std::vector<double> dense(static_cast<std::size_t>(element_count(result.shape)), 0.0);
  // A mapped table comes back as the rows that have changed.
  const bool are_changes =
      call.in_use && huge != nullptr && result.name.is_input() && result.shape == huge->shape();
  if (are_changes) dense = huge->values();
  std::int64_t previous = -1;
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    std::int64_t position = 0;
    for (std::size_t dim = 0; dim < sparse_dims; ++dim) {
      const double sent = indices[dim * entries + entry];
      const std::optional<double> index =
          dim == 0 && huge != nullptr ? own_row(call, *huge, sent) : sent;
      if (!index || *index < 0 || *index >= static_cast<double>(result.shape[dim])) {
        result.defect = index ? fmt::format("has the sparse index {}, outside its shape", sent)
                              : fmt::format("has an entry in row {}, which is unused", sent);
        result.fills_skipped_row = !index;
        return;
      }
      position = position * result.shape[dim] + static_cast<std::int64_t>(*index);
    }
    if (coalesced && position <= previous) {
      result.defect = "is marked coalesced, but its indices are repeated or out of order";
      return;
    }
    previous = position;
    for (std::int64_t column = 0; column < width; ++column) {
      double& element = dense[position * width + column];
      element =
          are_changes ? values[entry * width + column] : element + values[entry * width + column];
    }
  }
  result.values = std::move(dense);
}

Result decode_result(FrameReader& frame, const Call& call) {
  Result result;
  result.name = decode_name(frame, call.test_case);
  const Tensor* argument = call.as_judged().tensor(result.name.tensor);
  const std::int64_t skipped_rows = argument != nullptr ? argument->skipped_rows() : 0;
  const bool is_table =
      skipped_rows > 0 ||
      (call.in_use && result.name.tensor == call.test_case.signature->skips_rows_of);

  const Contents contents = frame.enumerator(Contents::Error);
  if (contents >= Contents::Defect) {
    result.raised = contents == Contents::Error;
    result.defect = shortened(frame.text(), result.raised ? limits::kErrorBytes : 200);
    return result;
  }
  result.dtype = frame.enumerator(DType::Complex128);
  result.shape = decode_shape(frame);
  if (is_complex(result.dtype)) result.shape.push_back(2);
  result.form = frame.enumerator(Form::Subclass);
  if (!result.shape.empty() && result.shape[0] >= skipped_rows) result.shape[0] -= skipped_rows;
  if (contents == Contents::Dense) {
    result.values = decode_values(frame, element_count(result.shape), result.dtype, call);
  } else if (contents == Contents::Entries) {
    decode_sparse(frame, call, is_table ? argument : nullptr, result);
  }
  return result;
}

void decode_remarks(FrameReader& frame, const Signature& called, Outcome& outcome) {
  outcome.stage = frame.enumerator(Stage::Prepare);
  outcome.called = frame.word() != 0;
  outcome.operators.resize(static_cast<std::size_t>(frame.word_up_to(kMostResults)));
  for (std::string& name : outcome.operators) name = shortened(frame.text(), 200);
  outcome.contiguous = frame.word() != 0;
  outcome.auxiliary.resize(static_cast<std::size_t>(frame.word_up_to(kMostResults)));
  for (AuxiliaryOutput& output : outcome.auxiliary) {
    output.name = output_named(called, frame.text()).name;
    output.real = shortened(frame.text(), 200);
    output.fake = shortened(frame.text(), 200);
  }
  outcome.breaches.resize(static_cast<std::size_t>(frame.word_up_to(kMostResults)));
  for (Breach& breach : outcome.breaches) {
    breach.kind = frame.enumerator(BreachKind::Wait);
    breach.tensor = shortened(frame.text(), 200);
    breach.text = shortened(frame.text(), 600);
  }
}

}  // namespace

Outcome decode_reply(FrameReader& frame, const Call& call) {
  if (frame.kind() != FrameKind::Reply) throw ProtocolError("a frame that is no reply");
  Outcome outcome;
  const std::int64_t results = frame.word_up_to(kMostResults);
  outcome.results.reserve(static_cast<std::size_t>(results));
  outcome.status = frame.enumerator(Status::Raised);
  outcome.phase = frame.enumerator(Phase::Backward);
  outcome.forward = frame.enumerator(Execution::Fallback);
  outcome.backward = frame.enumerator(Execution::Fallback);
  const std::string_view message = frame.text();
  outcome.message = message.substr(0, limits::kErrorBytes);
  if (message.size() > limits::kErrorBytes) outcome.message += "\n[the rest is cut]";
  while (std::ssize(outcome.results) < results) {
    outcome.results.push_back(decode_result(frame, call));
  }
  std::erase_if(outcome.results, [](const Result& result) { return result.name.tensor.empty(); });
  const Signature& called = call.test_case.called();
  decode_remarks(frame, called, outcome);
  if (call.purpose == Purpose::Time) {
    for (double* seconds : {&outcome.forward_seconds, &outcome.backward_seconds})
      *seconds = 1e-9 * static_cast<double>(frame.word_up_to(limits::kExactInteger));
  }
  // To a runner, a backward kernel is a function like any other.
  if (!called.outputs.front().gradient_of.empty()) {
    std::swap(outcome.forward, outcome.backward);
    std::swap(outcome.forward_seconds, outcome.backward_seconds);
    if (outcome.phase == Phase::Forward) outcome.phase = Phase::Backward;
  }
  return outcome;
}

}  // namespace bagcheck::protocol
