#include "cases/capacity.hpp"

#include <array>

#include <fmt/format.h>

namespace nnbench {
namespace {

struct CapacityPart {
    std::string_view name;
    NumberFormat Capacity::* format;
};

/// Narrow sums narrow the other two as well, so they come first.
constexpr std::array<CapacityPart, 3> capacity_parts{
    {{"sums", &Capacity::sums}, {"factors", &Capacity::factors}, {"results", &Capacity::results}}};
constexpr std::array narrow_precisions{Precision::bf16, Precision::f16, Precision::tf32};

std::string capacity_tag(const CapacityPart& part, Precision precision) {
    return fmt::format("+{}-{}", to_string(precision), part.name);
}

void narrow_capacity(Capacity& capacity, const CapacityPart& part, Precision precision) {
    capacity.*part.format = intersection(capacity.*part.format, format_of(precision));
    capacity.factors = intersection(capacity.factors, capacity.sums);
    capacity.results = intersection(capacity.results, capacity.sums);
}

}  // namespace

Capacity Capacity::of(const Case& problem, const Promise& promise) {
    const PromisedFormats formats = formats_of(promise, problem.dtype);
    Capacity capacity{formats.factors, formats.accumulator, formats.intermediates};
    for (const TensorSpec& spec : problem.tensors) {
        if (is_integer(spec.dtype)) continue;
        if (spec.is_read()) capacity.factors = intersection(capacity.factors, format_of(spec.dtype));
        if (spec.is_written()) capacity.results = intersection(capacity.results, format_of(spec.dtype));
    }
    return capacity;
}

Capacity Capacity::of(const Case& problem, const Trial& trial) {
    Capacity capacity = of(problem, Promise{});
    for (const CapacityPart& part : capacity_parts) {
        for (const Precision precision : narrow_precisions) {
            if (trial.name.contains(capacity_tag(part, precision)))
                narrow_capacity(capacity, part, precision);
        }
    }
    return capacity;
}

Promise without_tf32_factors(Promise promise) {
    if (promise.accumulate == Precision::tf32) promise.accumulate = Precision::f32;
    if (promise.factors == Precision::tf32) promise.factors = Precision::f32;
    return promise;
}

Trial trial_for(const Case& problem, const Capacity& capacity, Trial trial) {
    Capacity named = Capacity::of(problem, Promise{});
    for (const CapacityPart& part : capacity_parts) {
        for (const Precision precision : narrow_precisions) {
            const NumberFormat format = format_of(precision);
            if (!format.holds(capacity.*part.format) || format.holds(named.*part.format)) continue;
            narrow_capacity(named, part, precision);
            trial.name += capacity_tag(part, precision);
        }
    }
    return trial;
}

std::string_view plain_name(std::string_view trial_name) {
    return trial_name.substr(0, trial_name.find('+'));
}

}  // namespace nnbench
