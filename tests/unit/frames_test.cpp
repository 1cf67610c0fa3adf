#include "core/elements.hpp"
#include "tests/helpers/replies.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

using protocol::FrameReader;
using protocol::ProtocolError;

protocol::Call call_for(const Case& test_case) {
  return protocol::encode_call(test_case, protocol::Passes::All, 0);
}

/// A reply whose one result is a bfloat16 gradient of shape [3, 1], with a 1 in each of these rows.
Result sparse_gradient(const std::vector<double>& rows, bool coalesced) {
  protocol::FrameWriter frame;
  const auto words = [&](auto... values) { (frame.word(values), ...); };
  words(1, Status::Completed, Phase::Setup, Execution::Native, Execution::Native);
  frame.text("");
  frame.text("weight");
  words(Role::Gradient, protocol::Contents::Entries, DType::BFloat16, 2, 3, 1, Form::Coo);
  words(1, rows.size(), coalesced);
  pack(rows, DType::Int64, frame.blob(8 * rows.size()));
  pack(std::vector<double>(rows.size(), 1), DType::BFloat16, frame.blob(2 * rows.size()));
  words(/*in fetch*/ 0, /*called*/ 1, /*operators*/ 0, /*contiguous*/ 1, /*auxiliary*/ 0,
        /*breaches*/ 0);
  std::string bytes;
  frame.finish(protocol::FrameKind::Reply, bytes);
  return decoded_reply(bytes, call_for(embedding_case())).results.at(0);
}

}  // namespace

TEST(Frame, CarriesWordsTextsAndBytes) {
  protocol::FrameWriter writer;
  writer.word(-7);
  writer.text("é");
  *writer.blob(1) = 'x';
  std::string bytes;
  writer.finish(protocol::FrameKind::Failure, bytes);
  const std::size_t size = bytes.size();
  bytes += "BAGC";

  FrameReader reader = FrameReader::open(bytes, size).value();
  EXPECT_EQ(reader.kind(), protocol::FrameKind::Failure);
  EXPECT_EQ(reader.size(), size);
  EXPECT_EQ(reader.word(), -7);
  EXPECT_EQ(reader.text(), "é");
  EXPECT_EQ(reader.blob(1), "x");
  EXPECT_THROW(reader.word(), ProtocolError);
  EXPECT_THROW(reader.text(), ProtocolError);
  EXPECT_THROW(reader.blob(1), ProtocolError);
}

TEST(Frame, WaitsForItsLastByteButRefusesNoiseAtOnce) {
  const std::string bytes = reply_frame(right_outcome(bag_case()));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(FrameReader::open(bytes.substr(0, size), bytes.size()).has_value());
  }
  EXPECT_THROW(FrameReader::open("h", 100), ProtocolError);
  EXPECT_THROW(FrameReader::open(bytes, bytes.size() - 1), ProtocolError);
}

RC_GTEST_PROP(Reply, BringsBackEveryBitOfTheResults, ()) {
  const Case test_case = *any_valid_case();
  const Outcome sent = right_outcome(test_case);
  const std::string bytes = reply_frame(sent);
  const Outcome received =
      decoded_reply(bytes, protocol::encode_call(test_case, protocol::Passes::All, 1 << 20));
  RC_ASSERT(received.results.size() == sent.results.size());
  for (const Result& result : sent.results) {
    RC_ASSERT(received.find(result.name)->shape == result.shape);
    RC_ASSERT(std::ranges::equal(*received.find(result.name)->values, *result.values, identical));
  }
}

TEST(Reply, AddsSparseEntriesUpWithoutRounding) {
  EXPECT_EQ(sparse_gradient(std::vector<double>(641, 1), false).values,
            (std::vector<double>{0, 641, 0}));
}

TEST(Reply, NotesWhatIsWrongWithASparseTensor) {
  EXPECT_EQ(sparse_gradient({0, 2}, true).defect, "");
  EXPECT_TRUE(mentions(sparse_gradient({2, 2}, true).defect, "marked coalesced"));
  EXPECT_TRUE(mentions(sparse_gradient({3}, false).defect, "sparse index 3, outside"));
  EXPECT_TRUE(mentions(sparse_gradient({-1}, false).defect, "sparse index -1, outside"));
}

TEST(Reply, IsRefusedIfItDoesNotFitTheCall) {
  const protocol::Call call = call_for(bag_case());
  EXPECT_THROW(decoded_reply(call.frame, call), ProtocolError);
  const std::string other =
      reply_frame(right_outcome(bag_case(R"("per_sample_weights": [1, 1, 1])")));
  EXPECT_THROW(decoded_reply(other, call), ProtocolError);
  for (const Shape& shape : {Shape{2, 9}, Shape{-1}, Shape{1 << 30, 1 << 30, 1 << 30}}) {
    Outcome outcome = right_outcome(bag_case());
    outcome.results[0].shape = shape;
    EXPECT_THROW(decoded_reply(reply_frame(outcome), call), ProtocolError) << shape_text(shape);
  }
}

}  // namespace bagcheck::test
