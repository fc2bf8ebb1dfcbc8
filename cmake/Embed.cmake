# Links a file's bytes into a target as `const char SYMBOL[]`, followed by a zero byte, and `const size_t SYMBOL_size`.
function(tilec_embed target symbol path)
    set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        ".globl @symbol@, @symbol@_size\n"
        ".hidden @symbol@, @symbol@_size\n"
        "@symbol@: .incbin \"@path@\"\n"
        "1: .byte 0\n"
        ".balign 8\n"
        "@symbol@_size: .quad 1b - @symbol@\n"
        ".popsection\n");
]])
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${path})
    target_sources(${target} PRIVATE ${source})
endfunction()
