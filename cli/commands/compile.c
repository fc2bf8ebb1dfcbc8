#include <string.h>
#include <unistd.h>

#include "cli/c_files.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/metrics.h"
#include "support/output.h"

const char *const STAGE_NAMES[] = {"ptx", "ir", "layouts", "llvm", "cubin", "c", NULL};
static const tilec_stage STAGES[] = {TILEC_STAGE_PTX,  TILEC_STAGE_IR,    TILEC_STAGE_LAYOUTS,
                                     TILEC_STAGE_LLVM, TILEC_STAGE_CUBIN, TILEC_STAGE_C_SOURCE};

static void write_stage(const Launch *launch, tilec_stage stage, const char *path) {
    Bytes bytes;
    require(launch->job, tilec_variant_stage(launch->variant, stage, &bytes.data, &bytes.size));
    file_write(launch->job, path, bytes);
}

static const char *text_of_stage(const Launch *launch, tilec_stage stage) {
    const char *text = NULL;
    require(launch->job, tilec_variant_stage(launch->variant, stage, &text, NULL));
    return text;
}

static bool is_stream(Job *job, const char *path) {
    struct stat status;
    if (path_is_stdout(path) || !output_target(job, path))
        return true;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

// Gives no files but for C that goes to no stream.
static CFiles claim_paths(Job *job, tilec_stage stage, const char *path) {
    if (stage == TILEC_STAGE_C_SOURCE && !is_stream(job, path))
        return c_files_claim(job, "--emit c", path);
    output_claim(job, (Claim){.option = path ? "-o" : "stdout", .path = path});
    return (CFiles){0};
}

static void compile_launch(Job *job, void *launch) {
    (void)job;
    launch_compile(launch);
}

// A kernel that a pass refuses is shown as far as that pass.
static void compile_and_print(Launch *launch, const char *pass) {
    Job *job = launch->job;
    bool has_failed = job_run(job, compile_launch, launch) != STATUS_OK;
    tilec_stage until = launch->request.until;
    if (has_failed) {
        launch->request.until = TILEC_STAGE_IR;
        launch_compile(launch);
    }
    char *text = NULL;
    tilec_error *error = tilec_variant_ir_after(launch->variant, pass, &text);
    fputs(text ? text : "", stderr);
    tilec_free(text);
    require(job, error);
    launch->request.until = until;
    if (has_failed)
        launch_compile(launch);
}

static void compile(Session *session) {
    const char *path = option_text(session->options, OPTION_OUTPUT);
    tilec_stage stage = STAGES[option_choice(session->options, OPTION_EMIT, STAGE_NAMES, 0)];
    bool is_stdout = path_is_stdout(path);
    if (stage == TILEC_STAGE_CUBIN && is_stdout && isatty(STDOUT_FILENO))
        job_fail(session->job, STATUS_USAGE, "a cubin is not text; give -o PATH, or redirect the output");
    bool explains = option_text(session->options, OPTION_EXPLAIN);
    if (stage == TILEC_STAGE_CUBIN && is_stdout && explains)
        job_fail(session->job, STATUS_USAGE, "a cubin and --explain cannot share stdout; give -o PATH");
    if (stage == TILEC_STAGE_IR || stage == TILEC_STAGE_LAYOUTS)
        options_have_no_effect(session->options, TAKES(LINE_INFO), "on printed IR");
    CFiles c_files = claim_paths(session->job, stage, path);
    Launch *launch = launch_from_operands(session, NULL);
    launch->request.until = stage;
    if (stage == TILEC_STAGE_CUBIN || explains)
        launch->request.device = session_assembling_device(session, launch->request.sm);
    const char *pass = option_text(session->options, OPTION_PRINT_AFTER);
    if (pass)
        compile_and_print(launch, pass);
    else
        launch_compile(launch);
    // The explanation takes the place of the default output, but of nothing that was asked for.
    if (explains)
        write_stage(launch, TILEC_STAGE_EXPLANATION, NULL);
    if (c_files.header)
        c_files_write(session->job, c_files, text_of_stage(launch, TILEC_STAGE_C_HEADER), text_of_stage(launch, stage));
    else if (!explains || path || option_text(session->options, OPTION_EMIT))
        write_stage(launch, stage, path);
    if (!session->device)
        options_have_no_effect(session->options, TAKES(DEVICE), "on `tilec compile` beside --arch");
    metrics_write(session, metrics_describe(launch));
}

const Command COMPILE_COMMAND = {
    .name = "compile",
    .operands = "FILE [NAME=VALUE...]",
    .summary = "compile a kernel to PTX, or to another stage",
    .details = "Compiles the variant that a launch with these arguments would take. It needs no GPU.\n"
               "FILE is kernel source, or what --emit ir or --emit layouts printed.\n\n"
               "  tilec compile add.py x='*fp32:16' y='*fp32:16' out='*fp32:16' n=i32:16 BLOCK=1024\n\n" VALUE_HELP,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .options = KERNEL_OPTIONS | TAKES(EMIT) | TAKES(OUTPUT) | TAKES(LINE_INFO) | TAKES(EXPLAIN) | TAKES(PRINT_AFTER),
    .run = compile,
};
