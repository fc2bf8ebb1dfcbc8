// NVIDIA's library of accurate functions. Those that a kernel needs are read and tidied once, before the kernel is in
// the module, and each call is then a copy of the tidy body. A real call would make ptxas serialise wgmma.
#include <llvm-c/BitReader.h>
#include <llvm-c/Error.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "codegen/control_flow.h"
#include "codegen/elementwise.h"
#include "codegen/instructions.h"
#include "codegen/state.h"

extern const char embedded_libdevice[];
extern const size_t embedded_libdevice_size;

static void dispose_of_library(void *library) {
    if (*(LLVMModuleRef *)library)
        LLVMDisposeModule(*(LLVMModuleRef *)library);
}

// Reads the declarations only; the linker reads the bodies that it needs.
static void open_library(Emitter *e, LLVMModuleRef *library) {
    job_defer(e->job, dispose_of_library, (void *)library);
    LLVMMemoryBufferRef bytes =
        LLVMCreateMemoryBufferWithMemoryRange(embedded_libdevice, embedded_libdevice_size, "libdevice", false);
    if (LLVMGetBitcodeModuleInContext2(e->context, bytes, library)) {
        LLVMDisposeMemoryBuffer(bytes); // the module would have owned it
        job_fail(e->job, STATUS_INTERNAL, "internal error: LLVM cannot read the libdevice that tilec was built with");
    }
    LLVMSetTarget(*library, LLVMGetTarget(e->module));
    LLVMSetDataLayout(*library, LLVMGetDataLayoutStr(e->module));
    for (LLVMValueRef function = LLVMGetFirstFunction(*library); function; function = LLVMGetNextFunction(function))
        if (!LLVMIsDeclaration(function) && LLVMGetLinkage(function) == LLVMExternalLinkage)
            LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
}

// libdevice gives its truth values as i32.
static bool fits(Emitter *e, LLVMTypeRef signature, const Op *op) {
    LLVMTypeRef parameters[8], result = emit_element_type(e, op->results[0]->type->element);
    if (op->operand_count > COUNT_OF(parameters))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        parameters[i] = emit_element_type(e, op->operands[i]->type->element);
    return signature ==
           LLVMFunctionType(result == e->i1 ? e->i32 : result, parameters, (unsigned)op->operand_count, false);
}

static void declare(Emitter *e, LLVMModuleRef library, const char *name, const Op *op) {
    LLVMValueRef function = LLVMGetNamedFunction(library, name);
    if (!function || LLVMGetLinkage(function) != LLVMLinkOnceODRLinkage)
        fail_at(e->job, op->place, "libdevice has no function `%s`", name);
    if (!fits(e, LLVMGlobalGetValueType(function), op))
        fail_at(e->job, op->place, "libdevice's `%s` does not take and give these types", name);
    if (!LLVMGetNamedFunction(e->module, name))
        LLVMAddFunction(e->module, name, LLVMGlobalGetValueType(function));
}

// The library asks about its target by calling __nvvm_reflect. As in Triton, it flushes fp32 subnormals by
// default.
static void answer_reflection(Emitter *e) {
    LLVMValueRef reflect = LLVMGetNamedFunction(e->module, "__nvvm_reflect");
    for (LLVMUseRef use = NULL; reflect && (use = LLVMGetFirstUse(reflect));) {
        LLVMValueRef call = LLVMGetUser(use);
        size_t length = 0;
        const char *question = LLVMGetAsString(LLVMGetInitializer(LLVMGetOperand(call, 0)), &length);
        bool flushes = strcmp(question, "__CUDA_FTZ") == 0 && !(e->function->target.modes & MODE_KEEP_SUBNORMALS);
        int answer = strcmp(question, "__CUDA_ARCH") == 0 ? 10 * e->function->target.sm : flushes;
        LLVMReplaceAllUsesWith(call, emit_i32(e, answer));
        LLVMInstructionEraseFromParent(call);
    }
}

// LLVM selects its general intrinsics several times faster than NVVM's. None of them flushes subnormals.
static void use_general_intrinsics(Emitter *e) {
    static const char *const SAME[][2] = {{"llvm.nvvm.fma.rn.f", "llvm.fma.f32"},
                                          {"llvm.nvvm.fma.rn.d", "llvm.fma.f64"}};
    for (int i = 0; i < COUNT_OF(SAME); i++) {
        LLVMValueRef special = LLVMGetNamedFunction(e->module, SAME[i][0]),
                     general = LLVMGetNamedFunction(e->module, SAME[i][1]);
        if (special && !general)
            general = LLVMAddFunction(e->module, SAME[i][1], LLVMGlobalGetValueType(special));
        if (special)
            LLVMReplaceAllUsesWith(special, general);
    }
}

static void tidy(Emitter *e) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(e->module, "function(simplifycfg,sroa,instsimplify,simplifycfg)", NULL, options);
    LLVMDisposePassBuilderOptions(options);
    if (error) {
        LLVMConsumeError(error);
        job_fail(e->job, STATUS_INTERNAL, "internal error: LLVM lacks a pass that libdevice needs");
    }
}

void libdevice_link(Emitter *e) {
    const Block *body = &e->function->body;
    LLVMModuleRef *library = NEW(e->job, LLVMModuleRef);
    for (const Op *op = body->first; op; op = ir_walk_next(body, op)) {
        const char *name = libdevice_function_for(op);
        if (name && !*library)
            open_library(e, library);
        if (name)
            declare(e, *library, name, op);
    }
    LLVMModuleRef consumed = *library;
    if (!consumed)
        return;
    *library = NULL;
    bool failed = LLVMLinkModules2(e->module, consumed);
    JOB_REQUIRE(e->job, !failed);
    answer_reflection(e);
    use_general_intrinsics(e);
    tidy(e);
}

void libdevice_unlink(Emitter *e) {
    // A function may be called by one that comes after it.
    for (LLVMValueRef function = LLVMGetFirstFunction(e->module), next = NULL; function; function = next) {
        next = LLVMGetNextFunction(function);
        if (function != e->kernel && !LLVMIsDeclaration(function)) {
            LLVMReplaceAllUsesWith(function, LLVMGetPoison(LLVMTypeOf(function)));
            LLVMDeleteFunction(function);
        }
    }
    for (LLVMValueRef global = LLVMGetFirstGlobal(e->module), next = NULL; global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (!LLVMGetFirstUse(global))
            LLVMDeleteGlobal(global);
    }
}

// One copy of a function's body.
typedef struct Copy {
    Emitter *emitter;
    Table copies;     // of arguments, instructions, and the starts of blocks
    Table block_ends; // where each block's copy ends, which differs if it calls another function
    LIST(LLVMValueRef) phis, results;
    LIST(LLVMBasicBlockRef) returns;
    LLVMBasicBlockRef after; // null for a body of one block
} Copy;

static void record(Copy *copy, Table *table, const void *original, void *made) {
    *table_slot(copy->emitter->job, table, (const void *)&original, sizeof original) = made;
}

static LLVMValueRef copy_of(const Copy *copy, LLVMValueRef original) {
    LLVMValueRef made = table_get(&copy->copies, (const void *)&original, sizeof original);
    return made ? made : original;
}

static LLVMValueRef copy_body(Emitter *e, LLVMValueRef function, LLVMValueRef *arguments);

// All the copies share a function's local arrays, since each is over before the next begins.
static LLVMValueRef copy_alloca(Emitter *e, LLVMValueRef original) {
    void **slot = table_slot(e->job, &e->state->local_arrays, (const void *)&original, sizeof original);
    if (!*slot)
        *slot = emit_local_memory(e, LLVMGetAllocatedType(original), LLVMGetAlignment(original));
    return *slot;
}

// Null unless the instruction calls a function of the library or of LLVM.
static LLVMValueRef callee_of(LLVMValueRef instruction) {
    return LLVMIsACallInst(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
}

static LLVMValueRef copy_instruction(Copy *copy, LLVMValueRef original) {
    Emitter *e = copy->emitter;
    if (is_instruction(original, LLVMAlloca))
        return copy_alloca(e, original);
    if (is_instruction(original, LLVMPHI)) {
        PUSH(e->job, copy->phis, original);
        return LLVMBuildPhi(e->builder, LLVMTypeOf(original), "");
    }
    if (is_instruction(original, LLVMRet)) {
        PUSH(e->job, copy->results, copy_of(copy, LLVMGetOperand(original, 0)));
        PUSH(e->job, copy->returns, LLVMGetInsertBlock(e->builder));
        return copy->after ? LLVMBuildBr(e->builder, copy->after) : NULL;
    }
    int count = LLVMGetNumOperands(original);
    LLVMValueRef callee = callee_of(original);
    size_t length = 0;
    if (callee && strncmp(LLVMGetValueName2(callee, &length), "llvm.lifetime.", strlen("llvm.lifetime.")) == 0)
        return NULL;
    if (callee && !LLVMIsDeclaration(callee)) {
        LLVMValueRef *arguments = NEW_ARRAY(e->job, LLVMValueRef, count);
        for (int i = 0; i < count; i++)
            arguments[i] = copy_of(copy, LLVMGetOperand(original, (unsigned)i));
        return copy_body(e, callee, arguments);
    }
    LLVMValueRef made = LLVMInstructionClone(original);
    LLVMInsertIntoBuilder(e->builder, made);
    emit_within_limit(e, made);
    for (int i = 0; i < count; i++)
        LLVMSetOperand(made, (unsigned)i, copy_of(copy, LLVMGetOperand(original, (unsigned)i)));
    return made;
}

typedef LIST(LLVMBasicBlockRef) BlockList;

// Adds a block after all that it leads to. The library's functions have at most a few hundred.
static void list_in_postorder(Copy *copy, LLVMBasicBlockRef block, BlockList *list) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = LLVMGetNumSuccessors(terminator); i-- > 0;) {
        LLVMValueRef next = LLVMBasicBlockAsValue(LLVMGetSuccessor(terminator, i));
        if (copy_of(copy, next) != next)
            continue;
        record(copy, &copy->copies, next, LLVMBasicBlockAsValue(emit_new_block(copy->emitter)));
        list_in_postorder(copy, LLVMValueAsBasicBlock(next), list);
    }
    PUSH(copy->emitter->job, *list, block);
}

static void complete_phi(const Copy *copy, LLVMValueRef original) {
    for (unsigned i = 0; i < LLVMCountIncoming(original); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(original, i);
        LLVMBasicBlockRef end = table_get(&copy->block_ends, (const void *)&from, sizeof from);
        LLVMValueRef value = copy_of(copy, LLVMGetIncomingValue(original, i));
        LLVMAddIncoming(copy_of(copy, original), &value, &end, 1);
    }
}

static LLVMValueRef copy_body(Emitter *e, LLVMValueRef function, LLVMValueRef *arguments) {
    Copy copy = {.emitter = e};
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        record(&copy, &copy.copies, LLVMGetParam(function, i), arguments[i]);
    BlockList blocks = {0};
    list_in_postorder(&copy, LLVMGetEntryBasicBlock(function), &blocks);
    if (blocks.count > 1)
        copy.after = emit_new_block(e);
    for (int i = blocks.count - 1; i >= 0; i--) {
        if (i < blocks.count - 1)
            emit_continue_in(e, LLVMValueAsBasicBlock(copy_of(&copy, LLVMBasicBlockAsValue(blocks.items[i]))));
        for (LLVMValueRef at = LLVMGetFirstInstruction(blocks.items[i]); at; at = LLVMGetNextInstruction(at))
            record(&copy, &copy.copies, at, copy_instruction(&copy, at));
        record(&copy, &copy.block_ends, blocks.items[i], LLVMGetInsertBlock(e->builder));
    }
    for (int i = 0; i < copy.phis.count; i++)
        complete_phi(&copy, copy.phis.items[i]);
    JOB_REQUIRE(e->job, copy.results.count > 0);
    if (!copy.after)
        return copy.results.items[0];
    emit_continue_in(e, copy.after);
    LLVMValueRef result = LLVMBuildPhi(e->builder, LLVMTypeOf(copy.results.items[0]), "");
    LLVMAddIncoming(result, copy.results.items, copy.returns.items, (unsigned)copy.results.count);
    return result;
}

LLVMValueRef emit_libdevice_call(Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count) {
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
    LLVMValueRef *slot = emit_numbered_call(e, function, arguments, count);
    if (!*slot)
        *slot = copy_body(e, function, arguments);
    return result == e->i1 ? emit_compare(e, LLVMIntNE, *slot, emit_i32(e, 0)) : *slot;
}
