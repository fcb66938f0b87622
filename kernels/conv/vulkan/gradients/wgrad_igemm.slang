// wgrad as an implicit GEMM on the f32 units, for any dtype.
//
// A workgroup makes 64 filters x 64 terms over one part of the pixels, and a thread keeps 8 x 8 of them in
// registers. A stage holds 16 pixels in padded shared memory, as f32, while the next is gathered into registers.
// Bound by instruction issue.
import kernels.common.element;
import kernels.conv.vulkan.gradients.pixel_stage;

static const int threads = 64;
static const int stagePixels = threads / threadsPerPixel;
static const int tileQuads = 16;
static const int pitch = tileQuads + 1;

groupshared float4 stagedGradients[stagePixels * pitch];
groupshared float4 stagedInputs[stagePixels * pitch];

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Product product, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    Stage next = Stage(product, workgroup, thread);
    if (next.part >= product.parts) return;
    const uint2 pixels = next.pixels(product, stagePixels);
    // A thread has two quads of each side, half a tile apart.
    const uint filterQuad = thread / 8, termQuad = thread % 8;
    float4 sums[8][2] = {};

    next.gather(product, pixels.x, thread);
    for (uint pixel = pixels.x; pixel < pixels.y; pixel += stagePixels) {
        [unroll] for (int i = 0; i < inputLoads; ++i) {
            [ForceUnroll] for (int quad = 0; quad < T.perVector / 4; ++quad) {
                const uint slot = thread / threadsPerPixel * pitch + (i * threadsPerPixel + thread % threadsPerPixel) * (T.perVector / 4) + quad;
                stagedGradients[slot] = quadOf<T>(next.gradients[i].value(), quad);
                stagedInputs[slot] = quadOf<T>(next.inputs[i].value(), quad);
            }
        }
        GroupMemoryBarrierWithGroupSync();
        next.gather(product, pixel + stagePixels, thread);
        for (uint row = 0; row < stagePixels * pitch; row += pitch) {
            const float4 gradients[2] = { stagedGradients[row + filterQuad], stagedGradients[row + filterQuad + 8] };
            const float4 inputs[2] = { stagedInputs[row + termQuad], stagedInputs[row + termQuad + 8] };
            [ForceUnroll] for (int i = 0; i < 16; ++i)
                sums[i / 2][i % 2] = fma(float4(gradients[i / 8][i / 2 % 4]), inputs[i % 2], sums[i / 2][i % 2]);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    float* corner = next.corner(product, 4 * tileQuads, 4 * tileQuads);
    [ForceUnroll] for (int i = 0; i < 16; ++i) {
        const uint filter = (filterQuad + i / 8 * 8) * 4 + i / 2 % 4;
        storeFour(corner + (filter * product.termTiles * tileQuads + termQuad + i % 2 * 8) * 4, sums[i / 2][i % 2]);
    }
}
