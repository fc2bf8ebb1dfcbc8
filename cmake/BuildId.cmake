# Embeds the version, and a hash of all that decides what the compiler emits. The hash is in every disk cache key: the
# command and the libraries of one build share their entries, and no two different builds do.
if(CMAKE_SCRIPT_MODE_FILE)
    file(STRINGS ${INPUT_LIST} inputs ENCODING UTF-8)
    set(hashes "")
    foreach(input IN LISTS inputs)
        file(SHA256 ${input} hash)
        string(APPEND hashes ${hash})
    endforeach()
    string(SHA256 id "${hashes}")
    string(SUBSTRING ${id} 0 24 id)
    file(WRITE ${OUTPUT} ${id})
    return()
endif()

function(tilec_embed_identity target)
    set(folder ${PROJECT_BINARY_DIR}/embedded)
    file(GLOB_RECURSE inputs CONFIGURE_DEPENDS support/* layouts/* compiler/* codegen/* runtime/*)
    list(APPEND inputs ${TILEC_LIBDEVICE})
    list(JOIN inputs "\n" lines)
    file(CONFIGURE OUTPUT ${folder}/build_inputs CONTENT "@lines@" @ONLY)
    add_custom_command(OUTPUT ${folder}/build_id DEPENDS ${inputs} ${folder}/build_inputs VERBATIM
                       COMMAND ${CMAKE_COMMAND} -DINPUT_LIST=${folder}/build_inputs -DOUTPUT=${folder}/build_id
                               -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
    tilec_embed(${target} embedded_build_id ${folder}/build_id)
    set_property(SOURCE runtime/base/options.c APPEND PROPERTY COMPILE_DEFINITIONS TILEC_VERSION="${PROJECT_VERSION}")
endfunction()
