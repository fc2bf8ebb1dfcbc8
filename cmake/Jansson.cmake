# Gives a target its own copy of Jansson, which a host's copy never meets. Some of its calls of the C library go to
# support/json.c instead, which says why.
function(tilec_embed_jansson target)
    set(object ${PROJECT_BINARY_DIR}/embedded/jansson.o)
    set(renamed malloc free localeconv stdin)
    list(TRANSFORM renamed REPLACE "(.+)" "--redefine-sym=\\1=jansson_\\1")
    add_custom_command(OUTPUT ${object} DEPENDS ${TILEC_JANSSON} VERBATIM COMMENT "Copying Jansson"
                       COMMAND ${TILEC_GNU_LINKER} -r -o ${object} --whole-archive ${TILEC_JANSSON}
                       COMMAND ${TILEC_GNU_OBJCOPY} ${renamed} ${object})
    target_sources(${target} PRIVATE ${object})
endfunction()
