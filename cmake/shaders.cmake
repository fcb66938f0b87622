# nnbench_shader(SOURCE [NAME name] [ENTRY main] [VARIANT suffix] [DTYPES f16 bf16 f32] [DEFINES A=1...] [FLAGS ...])
#
# Compiles a Slang file that lies beside the calling shaders.cmake, and embeds it as
# FOLDER/NAME[.VARIANT][.DTYPE].spv. NAME defaults to the source's stem. With DTYPES the entry point
# is generic over the element type, and is specialised for each. Imports are relative to the project.
# Whatever its name in the source, the entry point is `main` in the SPIR-V.
function(nnbench_shader source)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;ENTRY;VARIANT" "DTYPES;DEFINES;FLAGS")
    if(NOT arg_NAME)
        cmake_path(GET source STEM arg_NAME)
    endif()
    if(NOT arg_ENTRY)
        set(arg_ENTRY main)
    endif()
    if(NOT arg_DTYPES)
        set(arg_DTYPES none)
    endif()
    cmake_path(RELATIVE_PATH CMAKE_CURRENT_LIST_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
    list(TRANSFORM arg_DEFINES PREPEND -D)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    set(slang_type_f16 half)
    set(slang_type_bf16 bfloat16)
    set(slang_type_f32 float)

    foreach(dtype IN LISTS arg_DTYPES)
        set(parts ${arg_NAME} ${arg_VARIANT})
        set(specialize)
        if(NOT dtype STREQUAL "none")
            list(APPEND parts ${dtype})
            set(specialize -specialize ${slang_type_${dtype}})
        endif()
        list(JOIN parts . stem)
        set(output ${PROJECT_BINARY_DIR}/${folder}/${stem}.spv)
        # -O0: optimising needs Slang's glslang library, which not every slangc has. Drivers optimise anyway.
        add_custom_command(
            OUTPUT ${output}
            COMMAND ${NNBENCH_SLANGC} ${CMAKE_CURRENT_LIST_DIR}/${source} -I ${PROJECT_SOURCE_DIR} ${arg_DEFINES}
                    -target spirv -O0 -fvk-use-scalar-layout -entry ${arg_ENTRY} ${specialize} ${arg_FLAGS}
                    -o ${output} -depfile ${output}.d
            DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${source}
            DEPFILE ${output}.d
            COMMENT "Compiling ${folder}/${stem}.spv"
            VERBATIM)
        nnbench_embed(${folder}/${stem}.spv ${output})
    endforeach()
endfunction()

# DEFINES for cooperative matrices of 16 or 8 terms. They stay in a GPU's registers only if loops are unrolled:
# by the driver (UNROLL), or by Slang (FORCE_UNROLL).
# 8x8x8 is lavapipe's, which takes a long time to compile each product, and gains nothing from either.
set(matrix_terms_16 MATRIX_TERMS=16 UNROLL=unroll FORCE_UNROLL=ForceUnroll)
set(matrix_terms_8 MATRIX_TERMS=8 UNROLL=loop FORCE_UNROLL=loop)
