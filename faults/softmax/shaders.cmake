nnbench_shader(faulty.slang DTYPES f16 bf16 f32)
