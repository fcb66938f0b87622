foreach(entry draw narrow)
    nnbench_shader(glue.slang ENTRY ${entry} VARIANT ${entry} DTYPES f16 bf16 f32)
endforeach()
