nnbench_shader(generic.slang DTYPES f16 bf16 f32)
nnbench_shader(rows.slang DTYPES f16 bf16 f32)
