// Builds single instructions. One without effects is shared with an equal one that dominates it, and is removed at
// the end if nothing came to use it.
#include "codegen/instructions.h"
#include "codegen/backend.h"
#include "codegen/state.h"

// LLVM takes over a kilobyte for each, and ends the process when memory runs out.
enum { MAX_INSTRUCTIONS = 500000 };

// LLVM counts a statement's operands in 16 bits, and a tied input makes four.
enum { MAX_ASSEMBLY_INPUTS = 12500 };

typedef struct Numbered {
    LLVMValueRef value;
    const Stretch *stretch;
} Numbered;

LLVMValueRef *emit_numbered(Emitter *e, const uintptr_t *key, int count) {
    void **slot = table_slot(e->job, &e->state->numbered, key, (size_t)count * sizeof *key);
    if (!*slot)
        *slot = NEW(e->job, Numbered);
    Numbered *entry = *slot;
    const Stretch *here = e->state->stretch;
    // A deeper stretch is open only while the emitter has stepped out of its loops.
    if (!entry->value || !entry->stretch->is_open || entry->stretch->depth > here->depth)
        *entry = (Numbered){.stretch = here};
    return &entry->value;
}

void emit_open_stretch(Emitter *e) {
    Stretch *outer = e->state->stretch;
    e->state->stretch = NEW(e->job, Stretch);
    *e->state->stretch = (Stretch){.outer = outer, .depth = outer ? outer->depth + 1 : 0, .is_open = true};
}

void emit_close_stretch(Emitter *e) {
    e->state->stretch->is_open = false;
    e->state->stretch = e->state->stretch->outer;
    if (!e->state->stretch)
        e->state->numbered = (Table){0};
}

// Before the terminator, if there is one. The current source line stays.
static void move_to_end(Emitter *e, LLVMBasicBlockRef block) {
    // Moving before an instruction would take that instruction's line.
    LLVMMetadataRef line = LLVMGetCurrentDebugLocation2(e->builder);
    LLVMPositionBuilder(e->builder, block, LLVMGetBasicBlockTerminator(block));
    LLVMSetCurrentDebugLocation2(e->builder, line);
}

Position emit_leave_loops(Emitter *e) {
    Position here = {LLVMGetInsertBlock(e->builder), e->state->stretch};
    if (e->state->before_loops.block)
        emit_return_to(e, e->state->before_loops);
    return here;
}

void emit_return_to(Emitter *e, Position position) {
    move_to_end(e, position.block);
    e->state->stretch = position.stretch;
}

LLVMValueRef emit_local_memory(Emitter *e, LLVMTypeRef type, unsigned alignment) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder);
    move_to_end(e, LLVMGetEntryBasicBlock(e->kernel));
    LLVMValueRef memory = LLVMBuildAlloca(e->builder, type, "");
    LLVMSetAlignment(memory, alignment);
    move_to_end(e, here);
    return memory;
}

LLVMValueRef emit_within_limit(Emitter *e, LLVMValueRef instruction) {
    if (++e->state->instructions > MAX_INSTRUCTIONS)
        fail_at_with(
            e->job, STATUS_DOES_NOT_FIT, e->function->place,
            "the kernel is past the limit of %d instructions. Use smaller blocks or more warps, or unroll less",
            MAX_INSTRUCTIONS);
    if (e->state->instructions % INSTRUCTIONS_IN_SPARE_ROOM == 0)
        backend_require_room(e->job, 0);
    return instruction;
}

LLVMValueRef emit_pure(Emitter *e, LLVMValueRef instruction) {
    if (LLVMIsAInstruction(instruction))
        PUSH(e->job, e->state->pure, emit_within_limit(e, instruction));
    return instruction;
}

void emit_remove_unused(Emitter *e) {
    for (int i = e->state->pure.count - 1; i >= 0; i--)
        if (!LLVMGetFirstUse(e->state->pure.items[i]))
            LLVMInstructionEraseFromParent(e->state->pure.items[i]);
    e->state->pure.count = 0;
}

static LLVMValueRef *numbered(Emitter *e, LLVMOpcode code, uintptr_t first, const void *second, const void *third) {
    uintptr_t key[] = {code, first, (uintptr_t)second, (uintptr_t)third};
    return emit_numbered(e, key, COUNT_OF(key));
}

LLVMValueRef emit_plain_binary(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right) {
    LLVMValueRef *slot = numbered(e, code, 0, left, right);
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildBinOp(e->builder, code, left, right, ""));
    return *slot;
}

bool emit_is_from_here(const Emitter *e, LLVMValueRef binary) {
    uintptr_t key[] = {LLVMGetInstructionOpcode(binary), 0, (uintptr_t)LLVMGetOperand(binary, 0),
                       (uintptr_t)LLVMGetOperand(binary, 1)};
    const Numbered *entry = table_get(&e->state->numbered, key, sizeof key);
    return entry && entry->value == binary && entry->stretch == e->state->stretch;
}

LLVMValueRef emit_plain_cast(Emitter *e, LLVMOpcode code, LLVMValueRef value, LLVMTypeRef type) {
    if (LLVMTypeOf(value) == type)
        return value;
    LLVMValueRef *slot = numbered(e, code, 0, value, type);
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildCast(e->builder, code, value, type, ""));
    return *slot;
}

LLVMValueRef emit_bitcast(Emitter *e, LLVMValueRef value, LLVMTypeRef type) {
    if (LLVMTypeOf(value) != type && is_instruction(value, LLVMBitCast))
        value = LLVMGetOperand(value, 0);
    return emit_plain_cast(e, LLVMBitCast, value, type);
}

LLVMValueRef emit_plain_compare(Emitter *e, LLVMIntPredicate predicate, LLVMValueRef left, LLVMValueRef right) {
    LLVMValueRef *slot = numbered(e, LLVMICmp, predicate, left, right);
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildICmp(e->builder, predicate, left, right, ""));
    return *slot;
}

LLVMValueRef emit_float_compare(Emitter *e, LLVMRealPredicate predicate, LLVMValueRef left, LLVMValueRef right) {
    LLVMValueRef *slot = numbered(e, LLVMFCmp, predicate, left, right);
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildFCmp(e->builder, predicate, left, right, ""));
    return *slot;
}

LLVMValueRef emit_select(Emitter *e, LLVMValueRef condition, LLVMValueRef if_true, LLVMValueRef if_false) {
    if (LLVMIsAConstantInt(condition))
        return LLVMIsNull(condition) ? if_false : if_true;
    if (if_true == if_false)
        return if_true;
    LLVMValueRef *slot = numbered(e, LLVMSelect, (uintptr_t)condition, if_true, if_false);
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildSelect(e->builder, condition, if_true, if_false, ""));
    return *slot;
}

LLVMValueRef emit_field(Emitter *e, LLVMValueRef structure, int index) {
    LLVMValueRef *slot = numbered(e, LLVMExtractValue, (uintptr_t)index, structure, NULL);
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildExtractValue(e->builder, structure, (unsigned)index, ""));
    return *slot;
}

LLVMTypeRef emit_signature(Emitter *e, LLVMTypeRef result, LLVMValueRef *arguments, int count) {
    LLVMTypeRef few[8];
    LLVMTypeRef *types = count <= COUNT_OF(few) ? few : NEW_ARRAY(e->job, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    return LLVMFunctionType(result, types, (unsigned)count, false);
}

LLVMValueRef *emit_numbered_call(Emitter *e, LLVMValueRef callee, LLVMValueRef *arguments, int count) {
    uintptr_t few[8];
    uintptr_t *key = count < COUNT_OF(few) ? few : NEW_ARRAY(e->job, uintptr_t, count + 1);
    key[0] = (uintptr_t)callee;
    for (int i = 0; i < count; i++)
        key[i + 1] = (uintptr_t)arguments[i];
    return emit_numbered(e, key, count + 1);
}

static LLVMValueRef pure_call(Emitter *e, LLVMTypeRef type, LLVMValueRef callee, LLVMValueRef *arguments, int count) {
    LLVMValueRef *slot = emit_numbered_call(e, callee, arguments, count);
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildCall2(e->builder, type, callee, arguments, (unsigned)count, ""));
    return *slot;
}

static unsigned attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

typedef struct Intrinsic {
    LLVMValueRef function;
    LLVMTypeRef type;
    bool is_pure;
} Intrinsic;

static Intrinsic *declare_intrinsic(Emitter *e, const char *name, LLVMTypeRef type) {
    // LLVM would take a name that it does not know for an external function.
    if (!LLVMLookupIntrinsicID(name, strlen(name)))
        job_fail(e->job, STATUS_INTERNAL, "internal error: LLVM has no intrinsic %s", name);
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
    if (!function)
        function = LLVMAddFunction(e->module, name, type);
    JOB_REQUIRE(e->job, LLVMGlobalGetValueType(function) == type);
    LLVMAttributeRef memory =
        LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("memory"));
    bool converges = LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("convergent"));
    bool has_result = LLVMGetReturnType(type) != e->void_type;
    Intrinsic *intrinsic = NEW(e->job, Intrinsic);
    *intrinsic = (Intrinsic){function, type, has_result && !converges && memory && !LLVMGetEnumAttributeValue(memory)};
    return intrinsic;
}

LLVMValueRef emit_intrinsic(Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count) {
    void **slot = table_slot(e->job, &e->state->intrinsics, name, strlen(name));
    if (!*slot)
        *slot = declare_intrinsic(e, name, emit_signature(e, result, arguments, count));
    const Intrinsic *intrinsic = *slot;
    if (intrinsic->is_pure)
        return pure_call(e, intrinsic->type, intrinsic->function, arguments, count);
    return emit_within_limit(
        e, LLVMBuildCall2(e->builder, intrinsic->type, intrinsic->function, arguments, (unsigned)count, ""));
}

static const char *type_suffix(LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMHalfTypeKind: return ".f16";
    case LLVMBFloatTypeKind: return ".bf16";
    case LLVMFloatTypeKind: return ".f32";
    case LLVMDoubleTypeKind: return ".f64";
    case LLVMVectorTypeKind:
        if (LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMFloatTypeKind)
            return ".v2f32";
        return LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMHalfTypeKind ? ".v2f16" : ".v2bf16";
    default: break;
    }
    unsigned bits = LLVMGetIntTypeWidth(type);
    return bits == 1 ? ".i1" : bits == 8 ? ".i8" : bits == 16 ? ".i16" : bits == 32 ? ".i32" : ".i64";
}

LLVMValueRef emit_overloaded(Emitter *e, const char *name, LLVMValueRef *arguments, int count) {
    LLVMTypeRef type = LLVMTypeOf(arguments[0]);
    char whole[64];
    JOB_REQUIRE(e->job, strlen(name) + sizeof ".v2bf16" <= sizeof whole);
    stpcpy(stpcpy(whole, name), type_suffix(type));
    return emit_intrinsic(e, whole, type, arguments, count);
}

LLVMValueRef emit_special_register(Emitter *e, const char *name) {
    return emit_intrinsic(e, job_format(e->job, "llvm.nvvm.read.ptx.sreg.%s", name), e->i32, NULL, 0);
}

static LLVMValueRef assembly(Job *job, LLVMTypeRef type, const char *code, const char *constraints, bool has_effects) {
    backend_require_room_for_text(job, strlen(code));
    return LLVMGetInlineAsm(type, code, strlen(code), constraints, strlen(constraints), has_effects, false,
                            LLVMInlineAsmDialectATT, false);
}

LLVMValueRef emit_asm(Emitter *e, const char *code, const char *constraints, LLVMTypeRef result,
                      LLVMValueRef *arguments, int count) {
    if (count > MAX_ASSEMBLY_INPUTS)
        fail_at_with(e->job, STATUS_DOES_NOT_FIT, e->function->place,
                     "one instruction would read %d registers, past the limit of %d. Use smaller blocks or more warps",
                     count, MAX_ASSEMBLY_INPUTS);
    LLVMTypeRef type = emit_signature(e, result, arguments, count);
    LLVMValueRef call = LLVMBuildCall2(e->builder, type, assembly(e->job, type, code, constraints, true), arguments,
                                       (unsigned)count, "");
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, e->state->convergent);
    return emit_within_limit(e, call);
}

LLVMValueRef emit_pure_asm(Emitter *e, const char *code, const char *constraints, LLVMTypeRef result,
                           LLVMValueRef *arguments, int count) {
    LLVMTypeRef type = emit_signature(e, result, arguments, count);
    return pure_call(e, type, assembly(e->job, type, code, constraints, false), arguments, count);
}

bool is_asm_of(LLVMValueRef value, const char *code) {
    if (!LLVMIsACallInst(value) || !LLVMIsAInlineAsm(LLVMGetCalledValue(value)))
        return false;
    size_t length = 0;
    return strcmp(LLVMGetInlineAsmAsmString(LLVMGetCalledValue(value), &length), code) == 0;
}

void emit_require_ptx(Emitter *e, int version) {
    e->state->ptx_version = max_int(e->state->ptx_version, version);
}

void emit_effect(Emitter *e, const char *code, const char *constraints, LLVMValueRef *arguments, int count) {
    emit_asm(e, code, job_format(e->job, "%s%s~{memory}", constraints, count ? "," : ""), e->void_type, arguments,
             count);
}
