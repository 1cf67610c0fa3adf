#include <algorithm>
#include <map>

#include "core/values_json.hpp"
#include "ops/registry.hpp"
#include "shrink/edits.hpp"
#include "shrink/resize.hpp"

namespace bagcheck {
namespace {

using Slots = std::vector<std::size_t>;

void set_grad(Case& test_case, std::size_t slot, bool on) {
  const auto set = [&](Argument& argument) {
    if (auto* tensor = std::get_if<Tensor>(&argument))
      *tensor = tensor->with_grad(on && is_floating(real_dtype(tensor->dtype())));
  };
  set(test_case.arguments[slot]);
  for (SequenceStep& step : test_case.steps) {
    if (step.action == Action::Call) set(step.arguments[slot]);
  }
}

void leave_out(Case& test_case, std::size_t slot) {
  test_case.arguments[slot] = {};
  for (SequenceStep& step : test_case.steps) step.arguments[slot] = {};
}

void set_dtype(Case& test_case, const Slots& slots, DType dtype) {
  for_each_tensor(test_case, [&](Tensor& tensor, std::size_t slot) {
    const auto fits = [&](double value) { return misfit(value, dtype).empty(); };
    if (std::ranges::count(slots, slot) > 0 &&
        (is_floating(real_dtype(dtype)) || std::ranges::all_of(tensor.values(), fits))) {
      tensor = tensor.with_dtype(dtype);
    }
  });
}

/// Makes `row` the one that the argument names, with a spare row at the end for what pointed to it.
/// If `used`, the indices of the row that it named before, or else the first index, point to it.
void name_row(Case& test_case, std::size_t slot, std::int64_t row, bool used) {
  const Extent rows = *pointed_extent(test_case, slot);
  const std::int64_t size = std::max(rows.size + 1, row == 1 ? 3 : row + 1);
  test_case = resized(test_case, rows, size);
  const auto* named = std::get_if<std::int64_t>(&test_case.arguments[slot]);
  const auto from_start = [&](std::int64_t at) { return static_cast<double>((at + size) % size); };
  for_each_tensor(test_case, [&](Tensor& tensor, std::size_t other) {
    if (!pointed_extent(test_case, other) || tensor.count() == 0) return;
    std::vector<double> indices = tensor.values();
    const bool was_used = named != nullptr && std::ranges::count(indices, from_start(*named)) > 0;
    const double moved = was_used ? from_start(*named) : indices.front();
    for (double& index : indices) {
      if (used && index == moved) {
        index = from_start(row);
      } else if (index == from_start(row)) {
        index = from_start(-1);
      }
    }
    tensor = tensor.with_values(std::move(indices));
  });
  test_case.arguments[slot] = row;
}

class OptionLister {
 public:
  explicit OptionLister(const Case& model) : model_(model) {}

  OptionEdits list() && {
    add_run_options();
    if (const auto& own = operator_of(model_).own_edits) {
      for (Edit& edit : own(model_)) add(true, std::move(edit));
    }
    for (std::size_t slot = 0; slot < model_.arguments.size(); ++slot) {
      if (model_.parameter(slot).is_tensor()) {
        add_tensor_options(slot);
      } else if (!model_.parameter(slot).withheld || model_.parameter(slot).choices.empty()) {
        add_scalar_options(slot);
      }
    }
    add_dtypes();
    add_fillings();
    add_layouts();
    return std::move(edits_);
  }

 private:
  void add(bool plainer, Edit edit) {
    (plainer ? edits_.plainer : edits_.others).push_back(std::move(edit));
  }

  void add_run_options() {
    if (model_.deterministic) add(true, [](Case& each) { each.deterministic = false; });
    // A single kernel stays, so that the finding names it.
    if (!model_.called().call.wraps.empty())
      add(true, [](Case& each) { each.call = kFunctionCall; });
    for (const std::int64_t threads : {1, 2, 3}) {
      add(threads < model_.threads, [=](Case& each) { each.threads = threads; });
    }
    for (const GuardSide side : {GuardSide::After, GuardSide::Before}) {
      add(side < model_.guard, [=](Case& each) { each.guard = side; });
    }
    for (const Autograd autograd : {Autograd::Once, Autograd::Twice}) {
      add(autograd < model_.autograd, [=](Case& each) { each.autograd = autograd; });
    }
  }

  void add_scalar_options(std::size_t slot) {
    const Parameter& parameter = model_.parameter(slot);
    const Argument& own = model_.value_of(slot);
    const bool given = model_.gives(parameter.name);
    if (const auto* on = std::get_if<bool>(&own)) {
      return add(given, [slot, on = *on](Case& each) { each = with_flag(each, slot, !on); });
    }
    std::vector<Argument> values = parameter.values_to_try;
    values.insert(values.end(), parameter.choices.begin(), parameter.choices.end());
    if (given && !parameter.required && parameter.choices.empty())
      add(true, [=](Case& each) { leave_out(each, slot); });
    for (bool plainer = given || !parameter.choices.empty(); const Argument& value : values) {
      plainer = plainer && value != own;
      add(plainer, [=](Case& each) { each.arguments[slot] = value; });
    }
    const std::optional<Extent> rows = pointed_extent(model_, slot);
    if (!rows || table_with_skipped_rows(model_) != nullptr) return;
    if (const auto* row = std::get_if<std::int64_t>(&own); row != nullptr && *row < 0)
      add(true, [slot, same = *row + rows->size](Case& each) { each.arguments[slot] = same; });
    for (const std::int64_t row : Picks{0, std::max<std::int64_t>(rows->size, 2), 1, -1}) {
      for (const bool used : {true, false})
        add(given, [=](Case& each) { name_row(each, slot, row, used); });
    }
  }

  void add_tensor_options(std::size_t slot) {
    const Parameter& parameter = model_.parameter(slot);
    const Tensor* tensor = model_.tensor(slot);
    if (!parameter.required) add(true, [=](Case& each) { leave_out(each, slot); });
    if (tensor == nullptr) return add_missing_tensor(slot);
    if (!parameter.differentiable) return;
    const bool has_grad = tensor->requires_grad();
    add(has_grad, [=](Case& each) { set_grad(each, slot, !has_grad); });
    if (!has_grad || parameter.required) return;
    // The fault may need any backward.
    add(true, [=](Case& each) {
      leave_out(each, slot);
      for (std::size_t other = 0; other < slot; ++other) {
        if (each.parameter(other).differentiable) set_grad(each, other, true);
      }
    });
  }

  /// With the shape of another argument that has the same axes.
  void add_missing_tensor(std::size_t slot) {
    const Parameter& parameter = model_.parameter(slot);
    if (parameter.type != ParameterType::Values || parameter.axes.empty()) return;
    const std::vector<Parameter>& all = model_.signature->parameters;
    const Tensor* alike =
        model_.tensor(std::ranges::find(all, parameter.axes, &Parameter::axes)->name);
    const DType dtype =
        model_.tensor(std::ranges::find(all, parameter.type, &Parameter::type)->name)->dtype();
    if (alike == nullptr) return;
    add(false, [=, shape = alike->shape()](Case& each) {
      each.arguments[slot] =
          Tensor(is_floating(dtype) ? dtype : DType::Float32, shape, kPlainFactors);
    });
  }

  /// Of the tensors that share a dtype, all at once and then one at a time.
  void add_dtypes() {
    std::map<std::pair<bool, DType>, Slots> sharing;
    for (std::size_t slot = 0; slot < model_.arguments.size(); ++slot) {
      const Parameter& parameter = model_.parameter(slot);
      const bool is_index = parameter.type == ParameterType::Indices;
      if (model_.tensor(slot) != nullptr &&
          (!is_index || parameter.has_axis(Axis::Positions) || parameter.has_axis(Axis::Bags))) {
        sharing[{is_index, model_.tensor(slot)->dtype()}].push_back(slot);
      }
    }
    for (const auto& [kind, slots] : sharing) {
      add_dtypes_of(slots, kind.first, kind.second);
      for (const std::size_t slot : slots.size() > 1 ? slots : Slots())
        add_dtypes_of({slot}, kind.first, kind.second);
    }
  }

  void add_dtypes_of(const Slots& slots, bool is_index, DType own) {
    for (std::size_t number = 0; number < names_of<DType>().size(); ++number) {
      const auto dtype = static_cast<DType>(number);
      const bool related = is_index ? dtype == DType::Int64 || dtype == DType::Int32
                                    : is_floating(dtype) || !is_floating(own);
      if (!related || dtype == own) continue;
      add(dtype < own, [=](Case& each) { set_dtype(each, slots, dtype); });
      if (is_index || dtype > own) continue;
      add(true, [=](Case& each) {
        set_dtype(each, slots, dtype);
        make_values_plain(each);
      });
    }
  }

  /// An empty tensor or bag counts as an option, as few faults need one.
  void add_fillings() {
    for (const Extent extent : extents_of(model_)) {
      if (extent.size == 0) add(true, [=](Case& each) { each = resized(each, extent, 1); });
    }
    const std::optional<Bounds> bounds = bag_bounds(model_);
    if (!bounds) return;
    const std::int64_t bags = std::max<std::int64_t>(std::ssize(*bounds) - 1, 1);
    Picks filled = run_of(0, std::ssize(*bounds) - 1);
    std::erase_if(filled, [&](std::int64_t bag) { return (*bounds)[bag] == (*bounds)[bag + 1]; });
    if (std::ssize(filled) == bags) return;
    add(true, [=, old = std::ssize(*bounds) - 1](Case& each) {
      each = taken(each, {Axis::Bags, old}, filled);
    });
    add(true, [bags, positions = std::max(bags, bounds->back())](Case& each) {
      each = with_even_bags(each, bags, positions);
    });
  }

  void add_layouts() {
    std::size_t count = 0;
    for_each_tensor(model_, [&](const Tensor& tensor, std::size_t /*slot*/) {
      const bool is_view = tensor.view() != contiguous_view(tensor.shape());
      for (std::size_t number = 0; number < names_of<Layout>().size(); ++number) {
        const auto layout = static_cast<Layout>(number);
        // It overwrites values, and so hides faults that have nothing to do with the layout.
        if (layout == Layout::Broadcast && tensor.layout() <= Layout::Offset) continue;
        add(is_view, [=, position = count](Case& each) {
          tensor_at(each, position) = tensor.with_layout(layout);
        });
      }
      ++count;
    });
  }

  const Case& model_;
  OptionEdits edits_;
};

}  // namespace

OptionEdits option_edits(const Case& test_case) { return OptionLister(test_case).list(); }

}  // namespace bagcheck
