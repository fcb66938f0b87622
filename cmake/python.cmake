# The binding that runs Python kernels, for Python 3.12 and later. All else builds and runs without it.
option(NNBENCH_PYTHON_BINDING "Build the Python binding, if Python 3.12 and nanobind are found" ON)
include(python/binding/module.cmake)

file(RELATIVE_PATH package ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${PROJECT_SOURCE_DIR}/python/nnbench)
nnbench_write_launcher(${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nnbench_launcher.py ${package})
nnbench_write_launcher(${PROJECT_BINARY_DIR}/install/nnbench_launcher.py python/nnbench)
install(FILES ${PROJECT_BINARY_DIR}/install/nnbench_launcher.py DESTINATION lib)
install(DIRECTORY python/nnbench DESTINATION lib/python PATTERN __pycache__ EXCLUDE)

if(NNBENCH_PYTHON_BINDING AND NOT NNBENCH_SANITIZE)
    # CMAKE_PREFIX_PATH comes before an activated environment, which need not have nanobind.
    set(Python_FIND_VIRTUALENV STANDARD)
    find_package(Python 3.12 QUIET COMPONENTS Interpreter Development.Module Development.SABIModule)
    if(Python_FOUND)
        nnbench_find_nanobind(${Python_EXECUTABLE} QUIET)
    endif()
endif()
if(nanobind_FOUND)
    nnbench_add_binding(nnbench-python STABLE_ABI)
    target_link_libraries(nnbench-python PRIVATE nnbench)
else()
    message(STATUS "No Python binding: it needs Python 3.12 or later, with its headers and nanobind")
endif()
