# Programs that run under ThreadSanitizer. They link an instrumented copy of the code in which threads can meet.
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

# That is all of the library, wherever a file moves, but for the parts that work within one job. Those come from the
# ordinary build, unless they hold a lock or an atomic.
set(shared_sources "")
foreach(source IN LISTS core_sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative)
    file(STRINGS ${source} synchronises REGEX "pthread_|stdatomic" LIMIT_COUNT 1)
    if(synchronises OR NOT relative MATCHES "^(compiler|codegen|runtime/sim|runtime/reference)/")
        list(APPEND shared_sources ${source})
    endif()
endforeach()
add_library(thread_checked OBJECT ${shared_sources})
target_link_libraries(thread_checked PUBLIC tilec_core ${TILEC_CMOCKA})
target_compile_definitions(thread_checked PRIVATE TILEC_VERSION="${PROJECT_VERSION}")
target_compile_options(thread_checked PRIVATE -O1)
set_target_properties(thread_checked PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # or clang-tidy reads each file twice
if(TILEC_HAS_THREAD_SANITIZER)
    target_compile_options(thread_checked PUBLIC -fsanitize=thread -g)
    target_link_options(thread_checked PUBLIC -fsanitize=thread)
endif()

function(tilec_thread_test name)
    add_executable(${name} ${name}.c ${ARGN})
    target_link_libraries(${name} PRIVATE thread_checked)
    add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:${name}> WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/test/host)
endfunction()

tilec_thread_test(layout_cache_test)
tilec_thread_test(library_threads_test ../host/host.c)
target_link_libraries(library_threads_test PRIVATE stand_in)

add_executable(cache_scaling ${PROJECT_SOURCE_DIR}/bench/cache_scaling.c)
target_link_libraries(cache_scaling PRIVATE tilec_core)
set_target_properties(cache_scaling PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
