# Fragments stay in a GPU's registers only if loops are unrolled: by the driver (UNROLL), or by Slang (FORCE_UNROLL).
# 8x8x8 is lavapipe's, which takes a long time to compile each product, and gains nothing from either.
set(terms_16 MATRIX_TERMS=16 UNROLL=unroll FORCE_UNROLL=ForceUnroll)
set(terms_8 MATRIX_TERMS=8 UNROLL=loop FORCE_UNROLL=loop)
foreach(stage pack infer train)
    set(source coopmat_${stage}.slang)
    nnbench_shader(${source} VARIANT 8x8.f16 DEFINES MATRIX_SIZE=8 ${terms_8})
    nnbench_shader(${source} VARIANT 8x16.f16 DEFINES MATRIX_SIZE=8 ${terms_16})
    nnbench_shader(${source} VARIANT 16x16.f16 DEFINES MATRIX_SIZE=16 ${terms_16})
    nnbench_shader(${source} VARIANT 16x16.bf16 DEFINES MATRIX_SIZE=16 ${terms_16} BF16 ROUND_AS_FACTOR)
endforeach()

nnbench_shader(coopvec_pad.slang)
foreach(width 32 64 128)
    nnbench_shader(coopvec_infer.slang VARIANT ${width} DEFINES PADDED_WIDTH=${width} MATRIX_LAYOUT=InferencingOptimal)
endforeach()
foreach(width 32 64)
    nnbench_shader(coopvec_train.slang VARIANT ${width} DEFINES PADDED_WIDTH=${width} MATRIX_LAYOUT=TrainingOptimal)
endforeach()
