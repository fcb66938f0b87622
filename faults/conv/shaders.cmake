nnbench_shader(direct.slang DTYPES f16 bf16 f32)
nnbench_shader(cooperative.slang DTYPES f16 f32)
nnbench_shader(winograd.slang DTYPES f16 f32)
