#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ops/lookup/calls/batch.hpp"
#include "report/program/program_data.hpp"

namespace bagcheck::program {
namespace {

using Variables = std::vector<std::string>;

std::string comma_list(const Variables& items) { return fmt::format("{}", fmt::join(items, ", ")); }

Variables given_of(const Case& test_case, Variables names) {
  std::erase_if(names, [&](const std::string& name) { return !test_case.gives(name); });
  return names;
}

Variables leaves_of(const Case& test_case) {
  Variables names = given_of(test_case, {"weight", "per_sample_weights"});
  std::erase_if(names,
                [&](const std::string& name) { return !test_case.tensor(name)->requires_grad(); });
  return names;
}

Variables batched_of(const Case& test_case) {
  const lookup::VmapOver over = lookup::vmap_over_of(test_case);
  Variables names;
  if (over != lookup::VmapOver::Weight) names = {"input", "per_sample_weights"};
  if (over != lookup::VmapOver::Input) names.emplace_back("weight");
  return given_of(test_case, names);
}

Json derivative_data(const Case& test_case) {
  const Variables leaves = leaves_of(test_case);
  const auto leaf_data = [&](const std::string& name) -> Json {
    const std::string tangent = name + "_tangent";
    return {
        {"name", name},
        {"tangent", test_case.gives(tangent) ? tangent : fmt::format("torch.ones_like({})", name)}};
  };
  return {{"parameters", comma_list(leaves)},
          {"leaves", json_list(leaves, leaf_data)},
          {"upstream", test_case.gives("grad_output") ? "grad_output" : "torch.ones_like(output)"}};
}

Json per_sample_data(const Case& test_case) {
  const Variables batched = batched_of(test_case);
  Variables parameters = leaves_of(test_case);
  const auto leaves = std::ssize(parameters);
  Json data = derivative_data(test_case);
  data["positions"] = leaves == 1 ? "(0,)" : "(0, 1)";
  data["weighted"] = test_case.gives("grad_output");
  Variables dims;
  for (const std::string& name : parameters)
    dims.emplace_back(std::ranges::count(batched, name) > 0 ? "0" : "None");
  for (const std::string& name : batched) {
    if (std::ranges::count(parameters, name) == 0) parameters.push_back(name);
  }
  if (test_case.gives("grad_output")) parameters.emplace_back("grad_output");
  dims.resize(parameters.size(), "0");
  data["parameters"] = comma_list(parameters);
  data["dims"] = comma_list(dims);
  for (std::string& leaf : std::span(parameters).first(static_cast<std::size_t>(leaves)))
    leaf += ".detach()";
  data["arguments"] = comma_list(parameters);
  return data;
}

}  // namespace

Json transform_data(const PreparedCase& prepared) {
  const Case& test_case = prepared.test_case();
  Transform transform = test_case.transform;
  // Only the forward has to refuse.
  if (prepared.validity().requirement == Requirement::Refuse) {
    if (transform == Transform::PerSampleGrad) transform = Transform::Vmap;
    if (transform == Transform::DoubleBackward) transform = Transform::None;
  }
  Json data;
  for (const std::string_view name : names_of<Transform>())
    data[fmt::format("transform_{}", name)] = nullptr;
  Json& own = data[fmt::format("transform_{}", name_of(transform))] = true;
  if (lookup::takes_tangents(transform)) own = derivative_data(test_case);
  if (transform == Transform::PerSampleGrad) own = per_sample_data(test_case);
  if (transform == Transform::Vmap) own = {{"parameters", comma_list(batched_of(test_case))}};
  if (transform == Transform::Jagged) {
    const Variables nested = given_of(test_case, {"input", "per_sample_weights"});
    own = {{"parameters", comma_list(nested)},
           {"nested", nested},
           {"has_lengths", test_case.gives("jagged_lengths")}};
  }
  return data;
}

}  // namespace bagcheck::program
