nnbench_shader(faulty.slang DTYPES f16 f32)
