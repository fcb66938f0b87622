nnbench_shader(generic.slang DTYPES f16 bf16 f32)
nnbench_shader(merge.slang DTYPES f16 bf16 f32)
# 8x8 is lavapipe's, which takes a long time to compile each product, and gains nothing from unrolling.
nnbench_shader(coopmat.slang VARIANT 8x8 DTYPES f16 DEFINES MATRIX_SIZE=8 MATRIX_TERMS=8 FACTOR=half UNROLL=loop)
nnbench_shader(coopmat.slang VARIANT 8x16 DTYPES f16 DEFINES MATRIX_SIZE=8 MATRIX_TERMS=16 FACTOR=half UNROLL=unroll)
nnbench_shader(coopmat.slang VARIANT 16x16 DTYPES f16 DEFINES MATRIX_SIZE=16 MATRIX_TERMS=16 FACTOR=half UNROLL=unroll)
nnbench_shader(coopmat.slang VARIANT 16x16 DTYPES bf16 DEFINES MATRIX_SIZE=16 MATRIX_TERMS=16 FACTOR=BFloat16 UNROLL=unroll)
