nnbench_shader(generic.slang DTYPES f16 bf16 f32)
nnbench_shader(merge.slang DTYPES f16 bf16 f32)
# Loops are unrolled by the driver (UNROLL), or by Slang (FORCE_UNROLL).
# 8x8 is lavapipe's, which takes a long time to compile each product, and gains nothing from either.
set(terms_16 MATRIX_TERMS=16 UNROLL=unroll FORCE_UNROLL=ForceUnroll)
set(terms_8 MATRIX_TERMS=8 UNROLL=loop FORCE_UNROLL=loop)
nnbench_shader(coopmat.slang VARIANT 8x8 DTYPES f16 DEFINES MATRIX_SIZE=8 ${terms_8} FACTOR=half)
nnbench_shader(coopmat.slang VARIANT 8x16 DTYPES f16 DEFINES MATRIX_SIZE=8 ${terms_16} FACTOR=half)
nnbench_shader(coopmat.slang VARIANT 16x16 DTYPES f16 DEFINES MATRIX_SIZE=16 ${terms_16} FACTOR=half)
nnbench_shader(coopmat.slang VARIANT 16x16 DTYPES bf16 DEFINES MATRIX_SIZE=16 ${terms_16} FACTOR=BFloat16)
