#include "tests/helpers/replies.hpp"

#include "core/elements.hpp"
#include "core/fill.hpp"

namespace bagcheck::test {
namespace {

void write_values(protocol::FrameWriter& frame, const std::vector<double>& values, DType dtype) {
  pack(values, dtype, frame.blob(values.size() * byte_size(dtype)));
}

void write_result(protocol::FrameWriter& frame, const Result& result) {
  frame.word(result.name.role);
  frame.text(result.name.tensor);
  frame.word(result.form == Form::Dense ? protocol::Contents::Dense : protocol::Contents::Entries);
  frame.word(result.dtype);
  frame.counted_words(result.shape);
  frame.word(result.form);
  if (result.form != Form::Dense) {
    const std::int64_t rows = result.shape.front();
    frame.word(/*sparse dimensions*/ 1);
    frame.word(rows);
    frame.word(/*coalesced*/ true);
    write_values(frame, expand({.high = static_cast<double>(rows)}, rows, DType::Int64),
                 DType::Int64);
  }
  write_values(frame, *result.values, result.dtype);
}

}  // namespace

std::string reply_frame(const Outcome& outcome) {
  protocol::FrameWriter frame;
  frame.word(outcome.results.size());
  frame.word(outcome.status);
  frame.word(outcome.phase);
  frame.word(outcome.forward);
  frame.word(outcome.backward);
  frame.text(outcome.message);
  for (const Result& result : outcome.results) write_result(frame, result);
  frame.word(outcome.stage);
  frame.word(outcome.called);
  frame.word(/*operators*/ 0);
  frame.word(outcome.contiguous);
  frame.word(/*auxiliary outputs*/ 0);
  frame.word(/*breaches*/ 0);
  std::string bytes;
  frame.finish(protocol::FrameKind::Reply, bytes);
  return bytes;
}

Outcome decoded_reply(std::string_view bytes, const protocol::Call& call) {
  auto frame = protocol::FrameReader::open(bytes, call.reply_size_limit());
  if (!frame) throw protocol::ProtocolError("an unfinished frame");
  return protocol::decode_reply(*frame, call);
}

}  // namespace bagcheck::test
