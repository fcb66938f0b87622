// The factors of wgrad as an implicit GEMM, whose reduction runs over the pixels. A stage is a row of dy and a
// row of the im2col matrix for each of its pixels. Four threads gather a pixel, every fourth vector each.
module pixel_stage;

import kernels.common.grid;
__exported import kernels.conv.vulkan.gather;

/// Vectors that a thread gathers in a stage.
[vk::constant_id(3)] public const int gradientLoads = 2;
[vk::constant_id(4)] public const int inputLoads = 2;

public static const int threadsPerPixel = 4;

/// `geometry` has no halo. The sums are whole tiles: [part][group][filter][term].
public struct Product {
    uint4* x;
    uint4* dy;
    public float* sums;
    public uint parts;
    uint gradientVectors;  ///< Of one group at one pixel.
    public uint filterTiles, termTiles;
    public Geometry geometry;
}

/// One workgroup's tile and part, and one thread's share of a stage on its way to shared memory.
public struct Stage {
    public uint part, group, filterTile, termTile;
    public Gathered gradients[gradientLoads];
    public Gathered inputs[inputLoads];
    Source columns[inputLoads];

    /// `part` lies past the last in the workgroups that fill out the grid.
    [ForceInline]
    public __init(Product product, uint3 workgroup, uint thread) {
        const uint index = uint(foldedWorkgroup(workgroup));
        termTile = index % product.termTiles;
        filterTile = index / product.termTiles % product.filterTiles;
        group = index / product.termTiles / product.filterTiles % product.geometry.groups;
        part = index / product.termTiles / product.filterTiles / product.geometry.groups;
        [unroll] for (int i = 0; i < gradientLoads; ++i) gradients[i] = { uint4(0), false };
        [unroll] for (int i = 0; i < inputLoads; ++i) inputs[i] = { uint4(0), false };
        [unroll] for (int i = 0; i < inputLoads; ++i)
            columns[i] = product.geometry.columnSource((termTile * inputLoads + i) * threadsPerPixel + thread % threadsPerPixel);
    }

    /// The pixels from x up to y, in whole stages.
    public uint2 pixels(Product product, uint stagePixels) {
        const uint stages = (product.geometry.rows + stagePixels - 1) / stagePixels;
        const uint2 parts = uint2(part, part + 1);
        return (stages / product.parts * parts + min(parts, stages % product.parts)) * stagePixels;
    }

    /// Zeros past the last pixel.
    [ForceInline] [mutating]
    public void gather(Product product, uint firstPixel, uint thread) {
        const uint pixel = firstPixel + thread / threadsPerPixel;
        const Source row = product.geometry.rowSource(pixel, group);
        [unroll] for (int i = 0; i < inputLoads; ++i) inputs[i] = gatherVector(product.x, row, columns[i]);
        [unroll] for (int i = 0; i < gradientLoads; ++i) {
            const uint vector = (filterTile * gradientLoads + i) * threadsPerPixel + thread % threadsPerPixel;
            gradients[i] = Gathered.load(product.dy, (pixel * product.geometry.groups + group) * product.gradientVectors + vector,
                                         pixel < product.geometry.rows && vector < product.gradientVectors);
        }
    }

    /// The tile's first sum. Its rows are `product.termTiles * tileTerms` apart.
    public float* corner(Product product, uint tileFilters, uint tileTerms) {
        const uint row = ((part * product.geometry.groups + group) * product.filterTiles + filterTile) * tileFilters;
        return product.sums + (row * product.termTiles + termTile) * tileTerms;
    }
}
