# Fragments stay in a GPU's registers only if loops are unrolled: by the driver (UNROLL), or by Slang (UNFOLD).
# Side 8 is lavapipe's, which takes a long time to compile each product, and gains nothing from either.
set(loops_16 UNROLL=unroll UNFOLD=ForceUnroll)
set(loops_8 UNROLL=loop UNFOLD=loop)
foreach(stage pack infer train)
    foreach(side 8 16)
        nnbench_shader(coopmat_${stage}.slang VARIANT ${side}.f16 DEFINES MATRIX_SIZE=${side} ${loops_${side}})
    endforeach()
    nnbench_shader(coopmat_${stage}.slang VARIANT 16.bf16 DEFINES MATRIX_SIZE=16 ${loops_16} BF16 ROUND_AS_FACTOR)
endforeach()

nnbench_shader(coopvec_pad.slang)
foreach(width 32 64 128)
    nnbench_shader(coopvec_infer.slang VARIANT ${width} DEFINES PADDED_WIDTH=${width} MATRIX_LAYOUT=InferencingOptimal)
endforeach()
foreach(width 32 64)
    nnbench_shader(coopvec_train.slang VARIANT ${width} DEFINES PADDED_WIDTH=${width} MATRIX_LAYOUT=TrainingOptimal)
endforeach()
