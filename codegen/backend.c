#include "codegen/backend.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "compiler/ir/verify.h"
#include "support/room.h"

static const char TRIPLE[] = "nvptx64-nvidia-cuda";

// LLVM gets finished code, and ptxas optimises it again, so only instruction selection and the coalescing of copies
// are left on. Its level None would drop the second, and ptxas serialises wgmma at any copy of an accumulator.
static const char *const OPTIONS[] = {
    "tilec",
    "-nvptx-short-ptr", // shared addresses have 32 bits
    "-opt-disable=infer-address-spaces,separate-const-offset-from-gep,speculative-execution",
    "-opt-disable=slsr,early-cse,nary-reassociate",
    "-disable-lsr",
    "-disable-cgp",
    "-disable-constant-hoisting",
    "-disable-mergeicmps",
    "-disable-partial-libcall-inlining",
    "-disable-replace-with-vec-lib",
    "-disable-expand-reductions",
    "-disable-nvptx-load-store-vectorizer",
    "-disable-nvptx-ir-peephole",
    "-disable-early-taildup",
    "-disable-machine-dce",
    "-disable-machine-licm",
    "-disable-machine-cse",
    "-disable-machine-sink",
    "-disable-peephole",
    "-terminal-rule=false",
    "-enable-misched=false",
    "-disable-ssc",
    "-disable-branch-fold",
    "-disable-block-placement",
};

static pthread_once_t started = PTHREAD_ONCE_INIT;
static LLVMTargetRef nvptx;

static void create_machine(Backend *backend, int ptx_version) {
    char features[16];
    (void)snprintf(features, sizeof features, "+ptx%d", ptx_version);
    if (backend->machine)
        LLVMDisposeTargetMachine(backend->machine);
    backend->machine = LLVMCreateTargetMachine(nvptx, TRIPLE, backend->architecture, features, LLVMCodeGenLevelLess,
                                               LLVMRelocDefault, LLVMCodeModelDefault);
    backend->ptx_version = ptx_version;
}

static void start_llvm(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMParseCommandLineOptions(COUNT_OF(OPTIONS), OPTIONS, NULL);
    nvptx = LLVMGetTargetFromName("nvptx64");
}

// Keeps a message of LLVM's without anything that could fail the job, and frees it.
static void keep_error(Backend *backend, char *message) {
    if (!backend->error[0])
        (void)snprintf(backend->error, sizeof backend->error, "%s", message);
    LLVMDisposeMessage(message);
}

// Without a handler, LLVM prints and exits.
static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *backend) {
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        keep_error(backend, LLVMGetDiagInfoDescription(diagnostic));
}

static void check(const Backend *backend) {
    if (backend->error[0])
        job_fail(backend->job, STATUS_INTERNAL, "internal error: LLVM refuses the kernel: %s", backend->error);
}

void backend_close(Backend *backend) {
    if (!backend->context)
        return;
    LLVMDisposeBuilder(backend->builder);
    LLVMContextDispose(backend->context);
    LLVMDisposeTargetMachine(backend->machine);
    backend->context = NULL;
    room_promise(0);
}

static void close_with_job(void *backend) {
    backend_close(backend);
}

void backend_require_room(Job *job, size_t bytes) {
    enum { SPARE_BYTES = 16 << 20 };
    bytes += SPARE_BYTES;
    if (!room_promise(bytes))
        job_fail(job, STATUS_NO_MEMORY, "out of memory: LLVM may need %zu MiB more", bytes >> 20);
}

void backend_require_room_for_text(Job *job, size_t length) {
    enum { LENGTH_IN_SPARE_ROOM = 2048, COPIES = 3 };
    if (length > LENGTH_IN_SPARE_ROOM)
        backend_require_room(job, COPIES * length);
}

// What LLVM takes to emit a module. The sum is at least half as much again as was measured, also on kernels that are
// made mostly of one of these things; test/host/memory_test.c has them.
enum {
    BYTES_AN_INSTRUCTION = 1024,
    BYTES_AN_OPERAND = 1024,
    BYTES_AN_ASSEMBLY_OPERAND = 4096, // with the result that it may be tied to
    BYTES_A_LETTER_OF_ASSEMBLY = 6,   // the PTX grows by doubling, and is then copied
    BYTES_A_BYTE_OF_DATA = 32,        // which PTX spells in decimal
    LIVE_BLOCKS_A_BYTE = 8,           // a value has a bit for each block that it lives through
};

static size_t room_for_instruction(LLVMValueRef instruction) {
    size_t operands = (size_t)LLVMGetNumOperands(instruction), letters = 0;
    LLVMValueRef assembly = LLVMIsACallInst(instruction) ? LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)) : NULL;
    if (!assembly)
        return BYTES_AN_INSTRUCTION + operands * BYTES_AN_OPERAND;
    LLVMGetInlineAsmAsmString(assembly, &letters);
    return BYTES_AN_INSTRUCTION + operands * BYTES_AN_ASSEMBLY_OPERAND + letters * BYTES_A_LETTER_OF_ASSEMBLY;
}

static size_t room_for_function(LLVMValueRef function) {
    size_t bytes = 0, instructions = 0, blocks = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
        blocks++;
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
            instructions++;
            bytes += room_for_instruction(at);
        }
    }
    return bytes + instructions * blocks / LIVE_BLOCKS_A_BYTE;
}

static void require_room_to_emit(const Backend *backend) {
    LLVMModuleRef module = backend->module;
    size_t bytes = 0;
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
        bytes += room_for_function(function);
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
        bytes +=
            BYTES_A_BYTE_OF_DATA * LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGlobalGetValueType(global));
    backend_require_room(backend->job, bytes);
}

Backend *backend_open(Job *job, const char *architecture, int ptx_version) {
    backend_require_room(job, 0);
    pthread_once(&started, start_llvm);
    Backend *backend = NEW(job, Backend);
    backend->job = job;
    backend->architecture = architecture;
    job_defer(job, close_with_job, backend);
    backend->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(backend->context, note_diagnostic, backend);
    LLVMContextSetDiscardValueNames(backend->context, true);
    backend->module = LLVMModuleCreateWithNameInContext("tilec", backend->context);
    backend->builder = LLVMCreateBuilderInContext(backend->context);
    LLVMSetTarget(backend->module, TRIPLE);
    create_machine(backend, ptx_version);
    LLVMTargetDataRef data_layout = LLVMCreateTargetDataLayout(backend->machine);
    LLVMSetModuleDataLayout(backend->module, data_layout);
    LLVMDisposeTargetData(data_layout);
    return backend;
}

static void dispose_of_message(void *message) {
    LLVMDisposeMessage(message);
}

static void dispose_of_buffer(void *buffer) {
    LLVMDisposeMemoryBuffer(buffer);
}

const char *backend_llvm_text(Backend *backend, size_t *length) {
    require_room_to_emit(backend);
    char *text = LLVMPrintModuleToString(backend->module);
    room_promise(0);
    job_defer(backend->job, dispose_of_message, text);
    *length = strlen(text);
    return text;
}

// LLVM puts a comment before and after each statement of inline PTX, and most kernels have hundreds of those.
static const char *without_markers(Job *job, const char *ptx, size_t *length) {
    static const char *const MARKERS[] = {"\t// begin inline asm\n", "\t// end inline asm\n"};
    char *kept = NEW_ARRAY(job, char, *length + 1), *to = kept;
    const char *end = ptx + *length;
    for (int next = 0; ptx < end; next = !next) {
        const char *marker = memmem(ptx, (size_t)(end - ptx), MARKERS[next], strlen(MARKERS[next]));
        to = mempcpy(to, ptx, (size_t)((marker ? marker : end) - ptx));
        ptx = marker ? marker + strlen(MARKERS[next]) : end;
    }
    *length = (size_t)(to - kept);
    return kept;
}

const char *backend_ptx(Backend *backend, int ptx_version, size_t *length) {
    char *message = NULL;
    require_room_to_emit(backend);
    if (ir_verifies_passes()) {
        LLVMVerifyModule(backend->module, LLVMReturnStatusAction, &message);
        keep_error(backend, message);
    }
    check(backend);
    if (ptx_version != backend->ptx_version)
        create_machine(backend, ptx_version);
    LLVMMemoryBufferRef buffer = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(backend->machine, backend->module, LLVMAssemblyFile, &message, &buffer))
        keep_error(backend, message);
    room_promise(0);
    job_defer(backend->job, dispose_of_buffer, buffer);
    check(backend);
    *length = LLVMGetBufferSize(buffer);
    return without_markers(backend->job, LLVMGetBufferStart(buffer), length);
}
