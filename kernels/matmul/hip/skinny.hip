// A product with at most 16 rows, on the FMA units of any device. Both factors lie along their terms. A team
// of 32 lanes shares the reduction of ROWS x COLUMNS sums, and then adds up across lanes. It streams its
// columns of b, two steps ahead, and reads a through the cache. Memory bounds it.
#include "kernels/matmul/hip/problem.hiph"

constexpr int lanes = 32;
constexpr int width = vector_width<T>;
constexpr int team_sums = ROWS * COLUMNS;

/// A lane's vector of each column, from `term` on. Past the last there are zeros.
struct Step {
    Packed<T> columns[COLUMNS];

    DEVICE static Step at(const T* b, int columns_left, int term, int terms) {
        Step step = {};
#pragma unroll
        for (int column = 0; column < COLUMNS; ++column) {
            if (term < terms)
                step.columns[column] =
                    load_packed<width>(b + int64_t{min(column, columns_left - 1)} * terms + term);
        }
        return step;
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) skinny(PROBLEM_PARAMETERS) {
    const int lane = threadIdx.x % lanes;
    const int64_t teams = (n + COLUMNS - 1) / COLUMNS;
    const int64_t team = folded_workgroup() * (THREADS / lanes) + threadIdx.x / lanes;
    // Every lane must reach the shuffles, so a team past the last repeats some work, and stores nothing.
    const int64_t matrix = team / teams % batch;
    const int first_column = team % teams * COLUMNS;
    const int columns_left = n - first_column;
    const int terms = k;
    a += matrix * ROWS * k;
    b += (matrix * n + first_column) * k;

    constexpr int step_terms = lanes * width;
    float sums[team_sums] = {};
    Step next = Step::at(b, columns_left, lane * width, terms);
    Step later = Step::at(b, columns_left, lane * width + step_terms, terms);
#pragma unroll 3
    for (int term = lane * width; term < terms; term += step_terms) {
        const Step step = next;
        next = later;
        later = Step::at(b, columns_left, term + 2 * step_terms, terms);
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            const auto values = load_packed<width>(a + row * k + term);
#pragma unroll
            for (int index = 0; index < COLUMNS * width; ++index)
                sums[row * COLUMNS + index % COLUMNS] +=
                    values[index / COLUMNS] * step.columns[index % COLUMNS][index / COLUMNS];
        }
    }

#pragma unroll
    for (int first = 0; first < team_sums; first += lanes) {
        float own = 0;
#pragma unroll
        for (int index = first; index < team_sums && index < first + lanes; ++index) {
            const float total = wave_sum<lanes>(sums[index]);
            if (index == first + lane) own = total;
        }
        const int row = (first + lane) / COLUMNS;
        const int column = first_column + lane % COLUMNS;
        if (team < batch * teams && row < ROWS && column < n)
            c[(matrix * ROWS + row) * n + column] = T(activate(activation, own + bias_at(bias, column)));
    }
}
