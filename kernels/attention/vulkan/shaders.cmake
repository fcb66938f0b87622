nnbench_shader(generic.slang DTYPES f16 bf16 f32)
nnbench_shader(merge.slang DTYPES f16 bf16 f32)
# Side 8 is lavapipe's, which takes a long time to compile each product, and gains nothing from unrolling.
nnbench_shader(coopmat.slang VARIANT 8 DTYPES f16 DEFINES MATRIX_SIZE=8 FACTOR=half UNROLL=loop)
nnbench_shader(coopmat.slang VARIANT 16 DTYPES f16 DEFINES MATRIX_SIZE=16 FACTOR=half UNROLL=unroll)
nnbench_shader(coopmat.slang VARIANT 16 DTYPES bf16 DEFINES MATRIX_SIZE=16 FACTOR=BFloat16 UNROLL=unroll)
