#include "harness/core/tensor.hpp"

#ifdef __F16C__
#include <immintrin.h>
#endif

namespace nnbench {

std::vector<Index> TensorSpec::coordinates(Index index) const {
    std::vector<Index> position(shape.size());
    for (auto axis = shape.size(); axis-- > 0;) {
        position[axis] = index % shape[axis];
        index /= shape[axis];
    }
    return position;
}

void HostTensor::load(Index first, std::span<double> values) const {
    Index done = 0;
#ifdef __F16C__
    // Compilers convert halves one at a time.
    for (; done + 4 <= std::ssize(values); done += 4) {
        const __m128 four = spec_.dtype == DType::f16
                                ? _mm_cvtph_ps(_mm_loadu_si64(as<Half>() + first + done))
                                : _mm_loadu_ps(as<float>() + first + done);
        _mm256_storeu_pd(&values[done], _mm256_cvtps_pd(four));
    }
#endif
    for (; done < std::ssize(values); ++done) values[done] = (*this)[first + done];
}

}  // namespace nnbench
