#include "harness/verify/lost_precision.hpp"

#include <algorithm>

#include "harness/core/precision_order.hpp"

namespace nnbench {

std::vector<LostPrecision> weaker_promises(const Promise& promise, DType dtype) {
    const auto summing_in = [&](Precision precision) {
        Promise weaker = promise;
        weaker.accumulate = precision;
        return weaker;
    };
    Promise rounding = promise;
    rounding.factors = rounding.intermediates = Precision::bf16;
    std::vector<LostPrecision> all{
        {summing_in(Precision::tf32), "as if computed in TF32 or accumulated in f16"},
        {summing_in(Precision::f16), "as if accumulated in f16"},
        {rounding, rounded_to_bf16},
        {summing_in(Precision::bf16), "as if accumulated in bf16"}};
    std::erase_if(all, [&](const LostPrecision& each) {
        return is_as_precise(effective_precision(each.promise, dtype, false),
                             effective_precision(promise, dtype, false));
    });
    for (LostPrecision& each : all)
        each.is_unlikely = !format_of(dtype).holds(formats_of(each.promise, DType::f32).factors);
    std::ranges::stable_sort(all, {}, &LostPrecision::is_unlikely);
    return all;
}

}  // namespace nnbench
