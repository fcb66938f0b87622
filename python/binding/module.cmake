# nnbench_add_binding(TARGET [STABLE_ABI]) builds the module _nnbench for the Python that was found.
function(nnbench_add_binding target)
    nanobind_add_module(${target} ${ARGN} NB_SUPPRESS_WARNINGS NB_DOMAIN nnbench ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/module.cpp)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME _nnbench INSTALL_RPATH "$ORIGIN" UNITY_BUILD OFF)
    target_compile_features(${target} PRIVATE cxx_std_23)
endfunction()

# nnbench_write_launcher(FILE PACKAGE) takes the package's folder as the library's folder sees it.
function(nnbench_write_launcher file package_from_library)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/launcher.py.in ${file} @ONLY)
endfunction()

macro(nnbench_find_nanobind)
    execute_process(COMMAND ${ARGV0} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    find_package(nanobind 2.10 CONFIG HINTS ${nanobind_folder} ${ARGV1})
endmacro()
