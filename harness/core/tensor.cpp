#include "harness/core/tensor.hpp"

#ifdef __F16C__
#include <immintrin.h>
#endif

namespace nnbench {
#ifdef __F16C__
namespace {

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

}  // namespace
#endif

std::vector<Index> TensorSpec::coordinates(Index index) const {
    std::vector<Index> position(shape.size());
    for (auto axis = shape.size(); axis-- > 0;) {
        position[axis] = index % shape[axis];
        index /= shape[axis];
    }
    return position;
}

void HostTensor::load(Index first, std::span<double> values) const {
    with_element_type(spec_.dtype, [&]<typename Element> {
        const Element* const elements = as<Element>() + first;
        Index done = 0;
#ifdef __F16C__
        if constexpr (!std::integral<Element>) {
            for (; done + 4 <= std::ssize(values); done += 4)
                _mm256_storeu_pd(&values[done], _mm256_cvtps_pd(load_four(elements + done)));
        }
#endif
        for (; done < std::ssize(values); ++done) values[done] = widen(elements[done]);
    });
}

}  // namespace nnbench
