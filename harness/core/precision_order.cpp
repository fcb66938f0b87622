#include "harness/core/precision_order.hpp"

#include <vector>

#include <fmt/ranges.h>

namespace nnbench {

bool is_as_precise(const Promise& one, const Promise& other) {
    const PromisedFormats own = formats_of(one, DType::f32);
    const PromisedFormats others = formats_of(other, DType::f32);
    return own.accumulator.holds(others.accumulator) && own.factors.holds(others.factors) &&
           own.intermediates.holds(others.intermediates);
}

Promise effective_precision(const Promise& promise, DType dtype, bool is_matrix_work) {
    Promise kept{
        .accumulate = promise.accumulate, .factors = promise.factors, .intermediates = promise.intermediates};
    const auto drop_if_idle = [&](Precision Promise::* part, DType felt_in) {
        Promise without = kept;
        without.*part = Precision::f32;
        if (formats_of(without, felt_in) == formats_of(kept, felt_in)) kept = without;
    };
    drop_if_idle(&Promise::intermediates, is_matrix_work ? dtype : DType::f32);
    drop_if_idle(&Promise::factors, dtype);
    drop_if_idle(&Promise::accumulate, dtype);
    if (kept.accumulate == Precision::f32 && kept.factors == Precision::tf32)
        std::swap(kept.accumulate, kept.factors);
    return kept;
}

std::string precision_name(const Promise& promise) {
    std::vector<std::string> parts;
    if (promise.factors != Precision::f32)
        parts.push_back(fmt::format("{}-factor", to_string(promise.factors)));
    if (promise.intermediates != Precision::f32)
        parts.push_back(fmt::format("{}-intermediate", to_string(promise.intermediates)));
    if (parts.empty() || promise.accumulate != Precision::f32)
        parts.emplace(parts.begin(), to_string(promise.accumulate));
    return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace nnbench
