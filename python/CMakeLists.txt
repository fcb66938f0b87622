# For `pip`, puts a build of nnbench in the wheel. That build's binding serves Python 3.12 and later; for any other
# interpreter this builds one, which is all that scripts/nnbench uses it for.
cmake_minimum_required(VERSION 3.25)
project(nnbench-python LANGUAGES NONE)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
include(binding/module.cmake)

# Missing headers should stop it before the long build.
if(NOT SKBUILD_SABI_COMPONENT)
    find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()

set(build "$ENV{NNBENCH_BUILD}")
if(NOT build)
    # Through PYTHONPATH, pip hides the packages of the user's environment, and conda may be among them.
    execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH
                            bash -c "source scripts/setup/toolchain.sh && use_toolchain && build_targets nnbench-program nnbench-python"
                    WORKING_DIRECTORY ${root} COMMAND_ERROR_IS_FATAL ANY)
    set(build ${root}/build/pinned)
endif()
load_cache(${build} READ_WITH_PREFIX built_ CMAKE_CXX_COMPILER CMAKE_COMMAND _Python_EXECUTABLE)

if(SKBUILD)
    nnbench_write_launcher(${PROJECT_BINARY_DIR}/nnbench_launcher.py ..)
    install(CODE "
        execute_process(COMMAND \"${built_CMAKE_COMMAND}\" --install \"${build}\" --prefix \"\${CMAKE_INSTALL_PREFIX}\"
                        OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
        file(REMOVE_RECURSE \"\${CMAKE_INSTALL_PREFIX}/lib/python\" \"\${CMAKE_INSTALL_PREFIX}/lib/nnbench_launcher.py\")")
    install(FILES ${PROJECT_BINARY_DIR}/nnbench_launcher.py DESTINATION lib)
endif()
if(SKBUILD_SABI_COMPONENT)
    if(NOT EXISTS ${build}/lib/_nnbench.abi3.so)
        message(FATAL_ERROR "${build} has no Python binding; build its target nnbench-python")
    endif()
    return()
endif()

set(CMAKE_CXX_COMPILER ${built_CMAKE_CXX_COMPILER})
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
enable_language(CXX)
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
install(TARGETS binding LIBRARY DESTINATION lib)
# Some compilers add a run path of their own, which INSTALL_RPATH would leave in place.
install(CODE "file(RPATH_SET FILE \"\${CMAKE_INSTALL_PREFIX}/lib/$<TARGET_FILE_NAME:binding>\" NEW_RPATH \"$ORIGIN\")")
