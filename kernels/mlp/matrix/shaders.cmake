# Fragments stay in a GPU's registers only if loops are unrolled. Side 8 is lavapipe's, which takes a long time
# to compile each product, and gains nothing from it.
set(unroll_16 unroll)
set(unroll_8 loop)
foreach(side 8 16)
    foreach(stage pack infer train)
        nnbench_shader(coopmat_${stage}.slang VARIANT ${side} DEFINES MATRIX_SIZE=${side} UNROLL=${unroll_${side}})
    endforeach()
endforeach()

nnbench_shader(coopvec_padding.slang NAME coopvec_pad ENTRY pad)
nnbench_shader(coopvec_padding.slang NAME coopvec_crop ENTRY crop)
foreach(width 32 64 128)
    nnbench_shader(coopvec_infer.slang VARIANT ${width} DEFINES PADDED_WIDTH=${width} MATRIX_LAYOUT=InferencingOptimal)
    nnbench_shader(coopvec_train.slang VARIANT ${width} DEFINES PADDED_WIDTH=${width} MATRIX_LAYOUT=TrainingOptimal)
endforeach()
