nnbench_shader(step.slang DTYPES f16 f32)
