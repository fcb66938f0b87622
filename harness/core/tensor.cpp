#include "harness/core/tensor.hpp"

#ifdef __F16C__
#include <immintrin.h>
#endif

namespace nnbench {
namespace {

#ifdef __F16C__
// Compilers convert 16-bit elements one at a time.
__m128 load_four(const Half* elements) {
    return _mm_cvtph_ps(_mm_loadu_si64(elements));
}

__m128 load_four(const BFloat16* elements) {
    return _mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(elements)));
}

__m128 load_four(const float* elements) {
    return _mm_loadu_ps(elements);
}

void store_four(Half* elements, __m128 values) {
    _mm_storeu_si64(elements, _mm_cvtps_ph(values, _MM_FROUND_CUR_DIRECTION));
}

void store_four(float* elements, __m128 values) {
    _mm_storeu_ps(elements, values);
}
#endif

template <typename Element>
[[gnu::always_inline]] inline void widen_all(const Element* elements, std::span<double> values) {
    Index done = 0;
#ifdef __F16C__
    if constexpr (!std::integral<Element>) {
        for (; done + 4 <= std::ssize(values); done += 4)
            _mm256_storeu_pd(&values[done], _mm256_cvtps_pd(load_four(elements + done)));
    }
#endif
    for (; done < std::ssize(values); ++done) values[done] = widen(elements[done]);
}

}  // namespace

std::vector<Index> TensorSpec::coordinates(Index index) const {
    std::vector<Index> position(shape.size());
    for (auto axis = shape.size(); axis-- > 0;) {
        position[axis] = index % shape[axis];
        index /= shape[axis];
    }
    return position;
}

void HostTensor::load(Index first, std::span<double> values) const {
    with_element_type(spec_.dtype, [&]<typename Element> { widen_all(as<Element>() + first, values); });
}

void HostTensor::load_runs(Index first, Index run, Index stride, std::span<double> values) const {
    with_element_type(spec_.dtype, [=, this]<typename Element> {
        const Element* const data = as<Element>();
        const Index last = elements() - 1;
        for (Index done = 0, start = first; done < std::ssize(values); done += run, start += stride) {
            // The hardware does not follow a long stride from one page to the next.
            __builtin_prefetch(data + std::min(start + 32 * stride, last));
            widen_all(data + start, values.subspan(done, std::min(run, std::ssize(values) - done)));
        }
    });
}

void HostTensor::store(Index first, std::span<const double> values) {
    with_element_type(spec_.dtype, [this, first, values]<typename Element> {
        Element* const elements = as<Element>() + first;
        Index done = 0;
#ifdef __F16C__
        if constexpr (std::same_as<Element, Half> || std::same_as<Element, float>) {
            for (; done + 4 <= std::ssize(values); done += 4)
                store_four(elements + done, _mm256_cvtpd_ps(_mm256_loadu_pd(&values[done])));
        }
#endif
        for (; done < std::ssize(values); ++done) elements[done] = to_element<Element>(values[done]);
    });
}

}  // namespace nnbench
