# Builds the binding for one interpreter, against a finished build of nnbench. For `pip`, it also puts that build
# in the wheel. scripts/nnbench uses it for the interpreters that the stable ABI does not reach.
cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

set(build "$ENV{NNBENCH_BUILD}")
if(NOT build)
    execute_process(COMMAND bash -c "source scripts/setup/toolchain.sh && use_toolchain && build_targets nnbench-program nnbench-python"
                    WORKING_DIRECTORY ${root} COMMAND_ERROR_IS_FATAL ANY)
    set(build ${root}/build/pinned)
endif()
load_cache(${build} READ_WITH_PREFIX built_ CMAKE_CXX_COMPILER CMAKE_COMMAND _Python_EXECUTABLE)
set(CMAKE_CXX_COMPILER ${built_CMAKE_CXX_COMPILER})
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
project(nnbench-python LANGUAGES CXX)

include(binding/module.cmake)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(SKBUILD)
    nnbench_find_nanobind(${Python_EXECUTABLE} REQUIRED)
else()
    nnbench_find_nanobind(${built__Python_EXECUTABLE} REQUIRED)
endif()
nnbench_add_binding(binding)
target_include_directories(binding PRIVATE ${root})
target_link_libraries(binding PRIVATE ${build}/lib/libnnbench.so)

if(NOT SKBUILD)
    set_target_properties(binding PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${build}/lib)
    return()
endif()

nnbench_write_launcher(${PROJECT_BINARY_DIR}/nnbench_launcher.py ..)
install(CODE "
    execute_process(COMMAND \"${built_CMAKE_COMMAND}\" --install \"${build}\" --prefix \"\${CMAKE_INSTALL_PREFIX}\"
                    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
    file(REMOVE_RECURSE \"\${CMAKE_INSTALL_PREFIX}/lib/python\" \"\${CMAKE_INSTALL_PREFIX}/lib/nnbench_launcher.py\")")
install(FILES ${PROJECT_BINARY_DIR}/nnbench_launcher.py DESTINATION lib)
install(TARGETS binding LIBRARY DESTINATION lib)
# Some compilers add a run path of their own, which INSTALL_RPATH would leave in place.
install(CODE "file(RPATH_SET FILE \"\${CMAKE_INSTALL_PREFIX}/lib/$<TARGET_FILE_NAME:binding>\" NEW_RPATH \"$ORIGIN\")")
