// Copies a factor that tensor copies cannot address to rows of `pitch` terms, one for each line. A workgroup
// moves 32 x 32 elements through shared memory, so that reads and writes both run along memory.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/common/portable.hiph"

extern "C" __global__ void __launch_bounds__(256)
    pack(const T* __restrict__ from, T* __restrict__ to, int64_t batch, int64_t lines, int64_t terms,
         int64_t pitch, int is_k_major) {
    __shared__ float tile[32][33];
    const int64_t term_tiles = (terms + 31) / 32;
    const int64_t line_tiles = (lines + 31) / 32;
    const int64_t first_term = folded_workgroup() % term_tiles * 32;
    const int64_t first_line = folded_workgroup() / term_tiles % line_tiles * 32;
    const int64_t matrix = folded_workgroup() / term_tiles / line_tiles;
    launch_dependents();
    if (matrix >= batch) return;
    const int lane = threadIdx.x % 32;
    for (int other = threadIdx.x / 32; other < 32; other += 8) {
        const int64_t line = first_line + (is_k_major ? other : lane);
        const int64_t term = first_term + (is_k_major ? lane : other);
        if (line < lines && term < terms) {
            tile[line - first_line][term - first_term] = float(
                from[matrix * lines * terms + (is_k_major ? line * terms + term : term * lines + line)]);
        }
    }
    __syncthreads();
    for (int line = threadIdx.x / 32; line < 32; line += 8) {
        if (first_line + line < lines && first_term + lane < terms)
            to[(matrix * lines + first_line + line) * pitch + first_term + lane] = T(tile[line][lane]);
    }
}
