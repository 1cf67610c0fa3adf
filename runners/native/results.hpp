#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "arguments.hpp"
#include "core/outcome.hpp"

namespace bagcheck::native {

/// Fetches the results of one call from the device, and writes them into its reply.
class Results {
 public:
  Results(c10::Device device, std::int64_t element_limit)
      : device_(device), element_limit_(element_limit) {}

  /// Of a huge table and its gradient, only the rows that are not zero are sent.
  enum class Rows { All, NonZero };
  void add(ResultName name, const at::Tensor& tensor, Rows rows = Rows::All);
  /// Adds the argument as it is now, unless it is known to be as it was sent.
  void add_if_changed(const TensorArgument& argument);

  /// Notes a result that shares memory with one of these, or with another result.
  void find_aliases(std::span<const TensorArgument> arguments);

  const std::vector<ResultInMemory>& in_memory() const { return in_memory_; }
  const std::vector<Breach>& breaches() const { return breaches_; }
  std::size_t size() const { return fetched_.size(); }
  void write(protocol::FrameWriter& frame) const;

 private:
  struct Fetched {
    ResultName name;
    std::string defect;
    at::ScalarType type = at::kFloat;
    at::DimVector shape;
    Form form = Form::Dense;
    bool coalesced = false;
    /// Contiguous and on the CPU, if defined.
    at::Tensor indices;
    at::Tensor values;
  };
  void add_changed_rows(const TensorArgument& table);
  void fetch(const at::Tensor& tensor, Rows rows, Fetched& result) const;

  c10::Device device_;
  std::int64_t element_limit_;
  std::vector<Fetched> fetched_;
  /// They stay alive as long as this does.
  std::vector<at::Tensor> held_;
  std::vector<ResultInMemory> in_memory_;
  std::vector<Breach> breaches_;
};

}  // namespace bagcheck::native
