# Programs that run under ThreadSanitizer. Each compiles the sources that it tests, so that they are instrumented.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
set(CMAKE_REQUIRED_LINK_OPTIONS -fsanitize=thread)
check_c_source_compiles("int main(void) { return 0; }" TILEC_HAS_THREAD_SANITIZER)
if(NOT TILEC_HAS_THREAD_SANITIZER)
    message(STATUS "No ThreadSanitizer with this compiler and these flags: the thread tests run without it")
endif()

# Older sanitizer runtimes cannot start under the address randomisation of newer kernels. Containers may forbid
# turning it off.
execute_process(COMMAND setarch -R true RESULT_VARIABLE setarch_status OUTPUT_QUIET ERROR_QUIET)
if(setarch_status EQUAL 0)
    set(launcher setarch -R)
endif()

function(tilec_thread_test name)
    add_executable(${name} ${name}.c ${ARGN})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${name} PRIVATE tilec_core ${TILEC_CMOCKA})
    if(TILEC_HAS_THREAD_SANITIZER)
        target_compile_options(${name} PRIVATE -fsanitize=thread -g)
        target_link_options(${name} PRIVATE -fsanitize=thread)
    endif()
    add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:${name}>)
endfunction()

file(GLOB layout_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/layouts/*.c ${PROJECT_SOURCE_DIR}/support/*.c)
tilec_thread_test(layout_cache_test ${layout_sources})

add_executable(cache_scaling ${PROJECT_SOURCE_DIR}/bench/cache_scaling.c)
target_link_libraries(cache_scaling PRIVATE tilec_core)
set_target_properties(cache_scaling PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Threads meet in runtime/ and the layout cache. The rest works within one job, and comes from the ordinary build.
file(GLOB runtime_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/*.c ${PROJECT_SOURCE_DIR}/runtime/cuda/*.c
     ${PROJECT_SOURCE_DIR}/support/*.c)
tilec_thread_test(library_threads_test ${runtime_sources} ${PROJECT_SOURCE_DIR}/layouts/cache.c ../host/host.c)
target_compile_definitions(library_threads_test PRIVATE TILEC_VERSION="${PROJECT_VERSION}")
target_compile_options(library_threads_test PRIVATE -O1)
target_link_libraries(library_threads_test PRIVATE stand_in)
set_tests_properties(library_threads_test PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/test/host)
