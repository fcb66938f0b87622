# Sources are found by folder, so that a new family or kernel needs no change outside its own folder.

# nnbench_glob(OUT PATTERN...) gives paths relative to the project, less the families left out.
function(nnbench_glob out)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB_RECURSE found RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${ARGN})
    set(kept)
    foreach(file IN LISTS found)
        if(NNBENCH_FAMILIES AND file MATCHES "^(cases|references|kernels|faults|apps|tests)/([^/]+)/")
            # The shape lists read every family, and need the convolutions' code.
            string(REPLACE lists conv family ${CMAKE_MATCH_2})
            if(EXISTS ${PROJECT_SOURCE_DIR}/cases/${family}/edge.csv AND NOT family IN_LIST NNBENCH_FAMILIES)
                continue()
            endif()
        endif()
        list(APPEND kept ${file})
    endforeach()
    set(${out} ${kept} PARENT_SCOPE)
endfunction()

# Without -ftree-vectorize, GCC's -O2 vectorises only loops that leave no remainder.
function(nnbench_compile_options target)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
        -fno-math-errno -fno-semantic-interposition -ftree-vectorize)
    # The references pick AVX-512 at run time, and a vector that straddles two cache lines costs double.
    target_compile_definitions(${target} PRIVATE EIGEN_MAX_ALIGN_BYTES=64)
    if(NNBENCH_CPU AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
        target_compile_options(${target} PRIVATE -march=${NNBENCH_CPU})
    endif()
    set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF COMPILE_WARNING_AS_ERROR ${NNBENCH_WARNINGS_AS_ERRORS})
endfunction()

# What links the library gets only the run-time libraries, so the tests' objects come from the compiler cache.
function(nnbench_sanitize target)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
    target_compile_options(${target} PRIVATE ${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer
        -Og -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS -Wno-maybe-uninitialized)
    target_link_options(${target} PUBLIC ${sanitizers})
endfunction()

# Most of a file's compile and lint time goes to the same headers, so CMAKE_UNITY_BUILD makes one unit of each folder.
function(nnbench_unite_folders target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    foreach(file IN LISTS ARGN)
        cmake_path(GET file PARENT_PATH folder)
        string(MAKE_C_IDENTIFIER ${folder} group)
        set_source_files_properties(${PROJECT_SOURCE_DIR}/${file} PROPERTIES UNITY_GROUP ${group})
    endforeach()
endfunction()

# Each a/b/register.cpp defines register_a_b(Registry&). This writes builtin_registry(), which calls them all.
function(nnbench_add_registrations target)
    list(FILTER ARGN INCLUDE REGEX "/register\\.cpp$")
    foreach(file IN LISTS ARGN)
        cmake_path(GET file PARENT_PATH folder)
        string(MAKE_C_IDENTIFIER register_${folder} name)
        string(APPEND declarations "void ${name}(Registry&);\n")
        string(APPEND calls "    ${name}(registry);\n")
    endforeach()
    configure_file(${PROJECT_SOURCE_DIR}/cmake/builtin_registry.cpp.in builtin_registry.cpp @ONLY)
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/builtin_registry.cpp)
endfunction()
