#include "timing/suite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "support/split_mix.hpp"

namespace bagcheck::timing {
namespace {

using lookup::Mode;
using lookup::OpName;

template <typename Value>
Contrast size_from(std::string_view name, Feature feature, Value Workload::* field, Value from,
                   Value to, std::function<void(Workload&)> resize = Contrast().resize) {
  return {name,
          feature,
          from,
          to,
          [=](Workload& each, std::int64_t value) { each.*field = value; },
          std::move(resize)};
}

/// Between the default and this value.
template <typename Value>
Contrast option(std::string_view name, std::optional<Feature> feature, Value Workload::* field,
                Value value) {
  return {name, feature, 0, 1,
          [=](Workload& each, std::int64_t on) { each.*field = on ? value : Workload().*field; }};
}

constexpr std::size_t kFirstKernelOption = 4;
constexpr std::size_t kKernelOptions = 9;

std::vector<Contrast> all_contrasts() {
  using namespace feature;
  using Size = std::int64_t;
  const Workload plain;
  const Size threads = std::clamp<Size>(std::thread::hardware_concurrency(), 2, 8);
  return {
      size_from<Size>("hot-row", kRowUses, &Workload::hot_uses, 0, plain.indices),
      size_from<Size>("long-bag", kBagLength, &Workload::long_bag, 0, plain.indices * 7 / 8),
      size_from<Size>("many-rows", kRows, &Workload::rows, plain.rows, 64 * plain.rows),
      {"odd-width", kAlignments[0].spec, 0, 6,
       [](Workload& each, Size step) { each.columns = 64 + (step > 0 ? 64 >> step : 0); }},

      option("mean", kMode, &Workload::mode, Mode::Mean),
      option("max", kMode, &Workload::mode, Mode::Max),
      option("sparse", kSparse, &Workload::sparse, true),
      option("weighted", kPerSampleWeights, &Workload::weighted, true),
      option("float16", kDType, &Workload::dtype, DType::Float16),
      option("bfloat16", kDType, &Workload::dtype, DType::BFloat16),
      option("float64", kDType, &Workload::dtype, DType::Float64),
      option("int32", kIndexDType, &Workload::index_dtype, DType::Int32),
      option("inference", kBackward, &Workload::inference, true),

      size_from<Size>("many-indices", kIndices, &Workload::indices, 1024, 32768,
                      [](Workload& each) { each.columns = 16; }),
      size_from<Size>("wide", kColumns, &Workload::columns, 64, 1024,
                      [](Workload& each) { each.rows = 256, each.indices = 1024; }),
      size_from<Size>("width-128", kColumns, &Workload::columns, 64, 128),
      size_from<Size>("narrow", kColumns, &Workload::columns, 64, 8),
      size_from<Size>("short-bags", kBagLength, &Workload::bag_length, plain.bag_length, 1),
      size_from<Size>("threads", kThreads, &Workload::threads, 1, threads,
                      [](Workload& each) { each.indices *= 2; }),
      option("skewed", std::nullopt, &Workload::order, IndexOrder::Skewed),
      option("sorted", std::nullopt, &Workload::order, IndexOrder::Sorted),
      option("ragged", std::nullopt, &Workload::lengths, BagLengths::Ragged),
      option("empty-bags", kEmptyBag, &Workload::lengths, BagLengths::MostlyEmpty),
      option("2-d", kInputRank, &Workload::lengths, BagLengths::Matrix),
      option("padding-idx", kPaddingIdx, &Workload::padding, PaddingUse::Unused),
      option("mostly-padding", kPaddingUsed, &Workload::padding, PaddingUse::Mostly),
      option("scale-grad", kScaleGradByFreq, &Workload::scale_grad_by_freq, true),
      option("last-offset", kIncludeLastOffset, &Workload::include_last_offset, true),
      option("max-norm", kMaxNorm, &Workload::max_norm, true),
      option("gapped-table", kWeightLayout, &Workload::weight_layout, Layout::Gapped),
      option("strided-indices", kInputLayout, &Workload::input_layout, Layout::Strided),
      // As the backward of a sum gives it.
      option("broadcast-gradient", kGradOutputLayout, &Workload::upstream_layout,
             Layout::Broadcast),
  };
}

const Contrast& contrast_named(std::string_view name) {
  return *std::ranges::find(contrasts(), name, &Contrast::name);
}

NamedWorkload with(NamedWorkload base, const Contrast& contrast) {
  return {fmt::format("{}/{}", base.name, contrast.name), contrast.at(base.workload, contrast.to)};
}

std::optional<Case> small_case_of(const NamedWorkload& named) {
  return case_of(reduced(named.workload, 64));
}

std::vector<NamedWorkload> models_for(const Workload& plain) {
  const auto sized = [&](std::int64_t rows, std::int64_t columns, std::int64_t indices,
                         std::int64_t bag_length) {
    Workload model = plain;
    std::tie(model.rows, model.columns, model.indices, model.bag_length) =
        std::tuple(rows, columns, indices, bag_length);
    return model;
  };
  if (plain.op == OpName::Embedding) return {{"language-model", sized(30'522, 384, 2048, 512)}};
  Workload recommender = sized(1'000'000, 64, 20'480, 20);
  recommender.sparse = !plain.inference;
  Workload classifier = sized(100'000, 100, 8192, 64);
  if (plain.mode == Mode::Sum && !plain.weighted) classifier.mode = Mode::Mean;
  return {{"recommender", recommender}, {"classifier", classifier}};
}

}  // namespace

std::span<const Contrast> contrasts() {
  static const std::vector<Contrast> all = all_contrasts();
  return all;
}

std::span<const Contrast> kernel_options() {
  return contrasts().subspan(kFirstKernelOption, kKernelOptions);
}

std::vector<NamedWorkload> model_workloads(std::span<const Workload> plain) {
  std::vector<NamedWorkload> models;
  for (const Workload& each : plain)
    std::ranges::move(models_for(each), std::back_inserter(models));
  std::vector<NamedWorkload> all = models;
  for (NamedWorkload& model : all) model.name += "/uniform";
  for (const auto* pattern :
       {"skewed", "hot-row", "sorted", "ragged", "long-bag", "mostly-padding"}) {
    const Contrast& contrast = contrast_named(pattern);
    for (const NamedWorkload& model : models) {
      all.push_back(with(model, contrast));
      // A hot row and a long bag take half of the indices.
      if (contrast.to > 1) contrast.set(all.back().workload, model.workload.indices / 2);
    }
  }
  return all;
}

std::vector<NamedWorkload> base_workloads(std::span<const Workload> plain, int random_ones) {
  std::vector<NamedWorkload> all;
  for (const Workload& each : plain) all.push_back({std::string(name_of(each.op)), each});
  for (const auto* name : {"sparse", "mean", "max", "weighted", "float16"}) {
    for (std::size_t op = 0; op < plain.size(); ++op)
      all.push_back(with(all[op], contrast_named(name)));
  }
  SplitMix random(plain.empty() ? 0 : plain.front().seed);
  for (int left = plain.empty() ? 0 : random_ones; left > 0;) {
    NamedWorkload base = all[random.between(0, std::ssize(plain) - 1)];
    for (const Contrast& each : contrasts()) {
      const bool chooses_kernel =
          &each >= kernel_options().data() && &each < kernel_options().data() + kKernelOptions;
      if (each.to != 1 || each.from != 0 || !random.chance(chooses_kernel ? 0.2 : 0.05)) continue;
      // An option that the operator lacks must not be in the name.
      NamedWorkload next = with(base, each);
      if (small_case_of(next) != small_case_of(base)) base = std::move(next);
    }
    if (!small_case_of(base)) continue;
    all.push_back(std::move(base));
    --left;
  }
  return all;
}

}  // namespace bagcheck::timing
