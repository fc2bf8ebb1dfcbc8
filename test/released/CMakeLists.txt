# The released hosts see only their own header, and link against today's library.
set(released ${CMAKE_CURRENT_SOURCE_DIR}/a423af4)
function(released_host name source)
    add_executable(released_${name} ${source})
    target_include_directories(released_${name} BEFORE PRIVATE ${released}/host)
    target_link_libraries(released_${name} PRIVATE tilec_shared Threads::Threads ${ARGN})
endfunction()

released_host(minimal ${released}/host/minimal.c)
released_host(server ${released}/host/server.c)
set(CUDAToolkit_ROOT ${TILEC_CUDA_INCLUDE_DIR}/..)
find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cudart_static)
    released_host(graph ${released}/host/graph.cpp CUDA::cudart_static) # it needs a GPU to run
endif()

set(environment TILEC=$<TARGET_FILE:tilec_command> PYTHONPATH=${PROJECT_SOURCE_DIR}/test/cli CC=${CMAKE_C_COMPILER}
                STAND_IN_DRIVER=$<TARGET_FILE_DIR:stand_in> RELEASED_HOSTS=${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME released COMMAND ${TILEC_PYTHON} -B -m unittest test_released WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(released PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
