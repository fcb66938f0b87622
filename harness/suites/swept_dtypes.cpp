#include "harness/suites/swept_dtypes.hpp"

#include <algorithm>

namespace nnbench {

std::vector<DType> SweptDTypes::of(const Operation& operation, std::span<const DType> named) const {
    std::vector<DType> dtypes(named.begin(), named.end());
    for (const DType dtype : all_dtypes) {
        const bool is_wanted =
            named.empty() ? std::ranges::contains(default_dtypes, dtype) || is_asked_for(operation, dtype)
                          : by_size_ && std::ranges::contains(named, size_of(dtype), size_of) &&
                                is_asked_for(operation, dtype);
        if (is_wanted && !std::ranges::contains(dtypes, dtype)) dtypes.push_back(dtype);
    }
    std::erase_if(dtypes, [&](DType dtype) { return dtype != only_.value_or(dtype); });
    return dtypes;
}

bool SweptDTypes::is_asked_for(const Operation& operation, DType dtype) const {
    return dtype == only_ || std::ranges::any_of(registry_.kernels_for(operation), [&](const Kernel* kernel) {
               // What only the earlier form takes must show as lost.
               return !kernel->is_builtin &&
                      (std::ranges::contains(kernel->dtypes, dtype) ||
                       (kernel->earlier_form && std::ranges::contains(kernel->earlier_form->dtypes, dtype)));
           });
}

std::vector<DType> dtypes_featuring(DType featured) {
    std::vector<DType> dtypes(default_dtypes.begin(), default_dtypes.end());
    std::erase_if(dtypes, [&](DType dtype) { return size_of(dtype) == size_of(featured); });
    dtypes.push_back(featured);
    std::ranges::sort(dtypes, {}, size_of);
    return dtypes;
}

}  // namespace nnbench
