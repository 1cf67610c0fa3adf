#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "report/program/literals.hpp"
#include "report/program/program_data.hpp"

namespace bagcheck::program {
namespace {

/// Writes out the steps of a Python program, one after the other.
class StepLister {
 public:
  StepLister(const Case& whole, ValueWriter& writer) : whole_(whole), writer_(writer) {}

  void add_to(Json& program) && {
    for (index_ = 0; index_ < whole_.steps.size(); ++index_) {
      const SequenceStep& step = whole_.steps[index_];
      Json data;
      for (const std::string_view name : names_of<Action>())
        data[fmt::format("do_{}", name)] = nullptr;
      data[fmt::format("do_{}", name_of(step.action))] = data_of(step);
      steps_.push_back(std::move(data));
    }
    program["steps"] = steps_;
    program["outputs"] = outputs_;
    program["backward_calls"] = nullptr;
    std::ranges::copy(variables_, std::back_inserter(program["variables"]));
  }

 private:
  Json data_of(const SequenceStep& step) {
    Json given;
    for (Json& variable : variables_data({whole_.signature, step.arguments}, writer_)) {
      const std::string name = variable["name"];
      variable["name"] = step_variable(name, index_);
      given.push_back({{"name", name}, {"value", variable["name"]}});
      variables_.push_back(variable);
    }
    if (step.action == Action::Call) return call_of(step);
    if (step.action == Action::ZeroGrad) return shared_leaves();
    if (step.action == Action::Backward) {
      return roots_.empty() ? Json() : Json{{"roots", std::exchange(roots_, {})}};
    }
    if (step.action == Action::Tie) std::ranges::copy(given, std::back_inserter(roots_));
    return given;
  }

  Json call_of(const SequenceStep& step) {
    const std::string output = step_variable(whole_.signature->outputs.front().name, index_);
    Json data = {{"outputs", Json::array({output})}, {"positional", nullptr}, {"named", nullptr}};
    std::string upstream = fmt::format("torch.ones_like({})", output);
    bool requires_grad = false;
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      const Parameter& parameter = whole_.parameter(slot);
      const bool own = step.gives(slot);
      if (!own && !whole_.gives(parameter.name)) continue;
      const Argument& argument = (own ? step.arguments : whole_.arguments)[slot];
      const std::string value = argument_literal(
          Language::Python,
          own ? step_variable(parameter.name, index_) : std::string(parameter.name), argument);
      if (const auto* tensor = std::get_if<Tensor>(&argument))
        requires_grad |= tensor->requires_grad();
      if (parameter.type == ParameterType::Upstream) {
        upstream = value;
      } else if (parameter.required) {
        data["positional"].push_back(value);
      } else {
        data["named"].push_back({{"name", parameter.name}, {"value", value}});
      }
    }
    outputs_.push_back(output);
    if (requires_grad && whole_.autograd != Autograd::Off)
      roots_.push_back({{"name", output}, {"value", upstream}});
    return data;
  }

  Json shared_leaves() const {
    Json names;
    for (std::size_t slot = 0; slot < whole_.arguments.size(); ++slot) {
      const Tensor* tensor = whole_.tensor(slot);
      if (tensor != nullptr && tensor->requires_grad())
        names.push_back(whole_.parameter(slot).name);
    }
    return names;
  }

  const Case& whole_;
  ValueWriter& writer_;
  std::size_t index_ = 0;
  Json steps_;
  Json variables_;
  Json outputs_;
  /// With their upstream gradients, for the next backward.
  Json roots_;
};

}  // namespace

std::string step_variable(std::string_view name, std::size_t step) {
  return fmt::format("{}_{}", name, step);
}

void add_steps(const Case& test_case, ValueWriter& writer, Json& call) {
  StepLister(test_case, writer).add_to(call);
}

}  // namespace bagcheck::program
