# libFuzzer programs, one for each NAME_fuzzer.c. They link only with clang, and run.py builds them on request.
list(FILTER command_sources EXCLUDE REGEX "cli/main.c$")
add_library(command_parts STATIC EXCLUDE_FROM_ALL ${command_sources})
target_link_libraries(command_parts PUBLIC tilec_core)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.c)
foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE command_parts)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

# Coverage of the mutator would only slow it.
add_library(word_mutator OBJECT EXCLUDE_FROM_ALL word_mutator.c)
target_include_directories(word_mutator PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(word_mutator PRIVATE -fno-sanitize=all)
target_link_libraries(ptx_fuzzer PRIVATE word_mutator)
target_link_libraries(source_fuzzer PRIVATE word_mutator)
target_sources(source_fuzzer PRIVATE given_value.c)
target_link_options(source_fuzzer PRIVATE LINKER:--wrap=codegen)
