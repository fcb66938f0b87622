nnbench_shader(step.slang DTYPES f16 bf16 f32)
