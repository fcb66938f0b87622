# nnbench_shader_header(TARGET NAME SOURCE [ENTRY main] [FLAGS ...])
#
# For projects that use the library. Compiles a Slang file to NAME.h, which TARGET can include and which
# defines the SPIR-V as `const unsigned char NAME[]`, with the entry point `main`. The source may import
# nnbench's own modules, such as kernels.common.element.
function(nnbench_shader_header target name source)
    cmake_parse_arguments(PARSE_ARGV 3 arg "" "ENTRY" "FLAGS")
    if(NOT arg_ENTRY)
        set(arg_ENTRY main)
    endif()
    find_program(NNBENCH_SLANGC slangc HINTS $ENV{VULKAN_SDK}/bin REQUIRED)
    cmake_path(ABSOLUTE_PATH source)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}-shaders)
    file(MAKE_DIRECTORY ${folder})
    set(includes $<TARGET_PROPERTY:nnbench::nnbench,INTERFACE_INCLUDE_DIRECTORIES>)
    add_custom_command(
        OUTPUT ${folder}/${name}.h
        COMMAND ${NNBENCH_SLANGC} ${source} "-I$<JOIN:${includes},;-I>" -target spirv -O0 -fvk-use-scalar-layout
                -entry ${arg_ENTRY} ${arg_FLAGS} -source-embed-style u8 -source-embed-name ${name}
                -o ${folder}/${name}.h -depfile ${folder}/${name}.d
        DEPENDS ${source}
        DEPFILE ${folder}/${name}.d
        COMMENT "Compiling ${name}.h"
        COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${folder}/${name}.h)
    target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
