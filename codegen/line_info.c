// Source places for .file and .loc lines.
#include <llvm-c/DebugInfo.h>

#include "codegen/line_info.h"
#include "codegen/state.h"

// LLVM's DebugDirectivesOnly, which its C header does not name. The named kinds mark the PTX as a debug build.
enum { DIRECTIVES_ONLY = 3 };

struct LineInfo {
    LLVMDIBuilderRef builder;
    LLVMMetadataRef kernel;
    Table files; // a scope for each
};

static void dispose_of_builder(void *data) {
    LineInfo *lines = data;
    if (lines->builder)
        LLVMDisposeDIBuilder(lines->builder);
    lines->builder = NULL;
}

// LLVM escapes a double quote, but the assembler knows no escapes, and would end the path there.
static LLVMMetadataRef describe_file(Emitter *e, const char *path) {
    char *spelling = job_copy(e->job, path, strlen(path));
    for (char *quote = spelling; (quote = strchr(quote, '"'));)
        *quote = '\'';
    return LLVMDIBuilderCreateFile(e->state->lines->builder, spelling, strlen(spelling), "", 0);
}

void line_info_begin(Emitter *e) {
    const Place *place = place_in_user_code(e->function->place);
    LineInfo *lines = e->state->lines = NEW(e->job, LineInfo);
    lines->builder = LLVMCreateDIBuilder(e->module);
    job_defer(e->job, dispose_of_builder, lines);
    const char *flag = "Debug Info Version";
    LLVMAddModuleFlag(e->module, LLVMModuleFlagBehaviorWarning, flag, strlen(flag),
                      LLVMValueAsMetadata(emit_i32(e, LLVMDebugMetadataVersion())));

    LLVMMetadataRef file = describe_file(e, place ? place->file->path : "kernel");
    LLVMDIBuilderCreateCompileUnit(lines->builder, LLVMDWARFSourceLanguageC, file, "", 0, true, "", 0, 0, "", 0,
                                   (LLVMDWARFEmissionKind)DIRECTIVES_ONLY, 0, false, false, "", 0, "", 0);
    LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(lines->builder, file, NULL, 0, LLVMDIFlagZero);
    size_t length = 0;
    const char *name = LLVMGetValueName2(e->kernel, &length);
    unsigned line = place ? (unsigned)place->line : 0;
    lines->kernel = LLVMDIBuilderCreateFunction(lines->builder, file, name, length, name, length, file, line, type,
                                                false, true, line, LLVMDIFlagZero, true);
    LLVMSetSubprogram(e->kernel, lines->kernel);
    line_info_move_to(e, place);
}

void line_info_move_to(Emitter *e, const Place *place) {
    LineInfo *lines = e->state->lines;
    if (!lines || !(place = place_in_user_code(place)))
        return;
    const char *path = place->file->path;
    void **scope = table_slot(e->job, &lines->files, path, strlen(path) + 1);
    if (!*scope)
        *scope = LLVMDIBuilderCreateLexicalBlockFile(lines->builder, lines->kernel, describe_file(e, path), 0);
    LLVMSetCurrentDebugLocation2(e->builder, LLVMDIBuilderCreateDebugLocation(e->context, (unsigned)place->line,
                                                                              (unsigned)place->column, *scope, NULL));
}

void line_info_end(Emitter *e) {
    if (!e->state->lines)
        return;
    LLVMDIBuilderFinalize(e->state->lines->builder);
    dispose_of_builder(e->state->lines);
}
