#pragma once

#include "core/case.hpp"
#include "query/features.hpp"

// The features that the cases of every operator have.
namespace bagcheck::feature {

// The registry fills in the values of these three: the operators' names, rules and calls.
inline constinit FeatureSpec kOp{.name = "op", .type = FeatureType::Choice};
inline constinit FeatureSpec kInvalid{.name = "invalid", .type = FeatureType::Choice};
inline constinit FeatureSpec kCall{.name = "call", .type = FeatureType::Choice};
inline constinit const FeatureSpec kTransform{
    .name = "transform", .type = FeatureType::Choice, .values = names_of<Transform>()};
inline constinit const FeatureSpec kDeterministic{
    .name = "deterministic",
    .phrases = {"deterministic algorithms are off", "deterministic algorithms are on"}};
inline constinit const FeatureSpec kSteps{
    .name = "steps", .phrases = {"the case is one call", "the case is a sequence"}};

/// Of the first parameter of type Values.
inline constinit const FeatureSpec kDType{
    .name = "dtype", .type = FeatureType::Choice, .values = names_of<DType>()};
inline constinit const FeatureSpec kBackward{.name = "backward",
                                             .phrases = {"backward does not run", "backward runs"},
                                             .selects_kernel = true};
inline constinit const FeatureSpec kAutograd{.name = "autograd",
                                             .type = FeatureType::Choice,
                                             .values = names_of<Autograd>(),
                                             .phrases = {"", "backward runs twice"}};
inline constinit const FeatureSpec kThreads{.name = "threads", .type = FeatureType::Count};

inline constinit const FeatureSpec kGuard{
    .name = "guard",
    .type = FeatureType::Choice,
    .values = names_of<GuardSide>(),
    .phrases = {"buffers end at a guard page", "buffers start at a guard page"}};

// Of the values of all floating tensors.
inline constinit const FeatureSpec kNegativeValues{
    .name = "negative_values",
    .phrases = {"no value is negative", "a value is negative"},
    .derived = true};
inline constinit const FeatureSpec kWideValues{
    .name = "wide_values",
    .phrases = {"all values are short", "a value needs the dtype's precision or range"},
    .derived = true};
inline constinit const FeatureSpec kNonFiniteValues{
    .name = "nonfinite_values",
    .phrases = {"all values are finite", "a value is NaN or infinite"},
    .derived = true};
inline constinit const FeatureSpec kNegativeZero{
    .name = "negative_zero", .phrases = {"no value is -0", "a value is -0"}, .derived = true};

}  // namespace bagcheck::feature
