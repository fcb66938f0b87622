nnbench_shader(epilogue.slang DTYPES f16 f32)
