// wgrad as an implicit GEMM on cooperative matrices: 16-bit factors, f32 sums.
//
// Four subgroups each hold a quarter of a tile of filters x terms in registers, over one part of the pixels. A stage
// has a pixel for each lane of a subgroup in padded shared memory, while the next is gathered into registers. Both
// factors lie a pixel to a row, so dy is read column-major. Bound by the gather.
import kernels.conv.vulkan.fragment;
import kernels.conv.vulkan.gradients.pixel_stage;

[vk::constant_id(5)] const int termFragments = 4;
[vk::constant_id(6)] const int threads = 128;

static const int gradientVectors = gradientLoads * threadsPerPixel;
// An odd pitch spreads eight rows over all banks.
static const int pitch = (gradientVectors + inputLoads * threadsPerPixel) | 1;

groupshared uint4 staged[lanes * pitch];

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform Product product, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    Stage next = Stage(product, workgroup, thread);
    if (next.part >= product.parts) return;
    const uint2 pixels = next.pixels(product, lanes);
    const uint firstFilter = WaveGetWaveIndex() / 2 * filterFragments * matrixM;
    const uint firstTerm = WaveGetWaveIndex() % 2 * termFragments * matrixN;
    Sums sums[filterFragments * termFragments];
    [unroll] for (int i = 0; i < filterFragments * termFragments; ++i) sums[i] = Sums(0.0f);

    next.gather(product, pixels.x, thread);
    for (uint pixel = pixels.x; pixel < pixels.y; pixel += lanes) {
        const uint slot = thread / threadsPerPixel * pitch + thread % threadsPerPixel;
        [unroll] for (int i = 0; i < gradientLoads; ++i)
            storeShared(__getAddress(staged[slot + i * threadsPerPixel]), next.gradients[i].value());
        [unroll] for (int i = 0; i < inputLoads; ++i)
            storeShared(__getAddress(staged[slot + gradientVectors + i * threadsPerPixel]), next.inputs[i].value());
        GroupMemoryBarrierWithGroupSync();
        next.gather(product, pixel + lanes, thread);

        [unroll] for (int row = 0; row < lanes; row += matrixK) {
            Inputs gradients[filterFragments];
            [unroll] for (int i = 0; i < filterFragments; ++i) {
                gradients[i] =
                    Inputs.loadShared<Order.ColumnMajor>(__getAddress(staged[row * pitch + (firstFilter + i * matrixM) / 8]), pitch);
            }
            [unroll] for (int j = 0; j < termFragments; ++j) {
                const Weights inputs = Weights.loadShared<Order.RowMajor>(
                    __getAddress(staged[row * pitch + gradientVectors + (firstTerm + j * matrixN) / 8]), pitch);
                [unroll] for (int i = 0; i < filterFragments; ++i)
                    sums[i * termFragments + j] = linalg.coopMatMulAdd<float, false>(gradients[i], inputs, sums[i * termFragments + j]);
            }
        }
        GroupMemoryBarrierWithGroupSync();
    }

    const uint tileTerms = 2 * termFragments * matrixN, rowPitch = product.termTiles * tileTerms;
    float* corner = next.corner(product, 2 * filterFragments * matrixM, tileTerms) + (firstFilter * rowPitch + firstTerm);
    [unroll] for (int i = 0; i < filterFragments * termFragments; ++i)
        sums[i].Store<Order.RowMajor>(corner + (i / termFragments * matrixM * rowPitch + i % termFragments * matrixN), 0, rowPitch);
}
