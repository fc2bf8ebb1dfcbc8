// Builds the kernel's LLVM function and hands it to the back end.
#include "codegen/codegen.h"

#include <llvm/Config/llvm-config.h>

#include "codegen/backend.h"
#include "codegen/control_flow.h"
#include "codegen/demand.h"
#include "codegen/elementwise.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/line_info.h"
#include "codegen/operations.h"
#include "codegen/piecewise.h"
#include "codegen/roles.h"
#include "codegen/state.h"
#include "codegen/tensor_memory.h"
#include "compiler/analysis/launch_bounds.h"

// wgmma's swizzles repeat every 1024 bytes of the address itself.
enum { SHARED_ALIGNMENT = 1024, TENSOR_MAP_ALIGNMENT = 64 };

enum { USUAL_PARAMETER_BYTES = 4096, LARGE_PARAMETERS_PTX_VERSION = 81 };

const char *codegen_llvm_version(void) {
    return LLVM_VERSION_STRING;
}

// PTX takes ASCII letters, digits and `_`. Names that start with `__` are the library's and our own, and ptxas dies at
// a kernel with one of the names that it predefines.
static const char *symbol_for(Job *job, const char *name) {
    static const char *const RESERVED[] = {"",           "_",       "A7",     "WARP_SZ", "function_name",
                                           "inlined_at", "vprintf", "malloc", "free"};
    Text symbol = {.job = job};
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool is_letter = (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z', is_digit = *at >= '0' && *at <= '9';
        text_printf(&symbol, is_letter || is_digit || *at == '_' ? "%c" : "_%02X", *at);
    }
    const char *text = text_string(&symbol);
    bool is_reserved = strncmp(text, "__", 2) == 0 || (text[0] >= '0' && text[0] <= '9');
    for (int i = 0; i < COUNT_OF(RESERVED); i++)
        is_reserved |= strcmp(text, RESERVED[i]) == 0;
    return is_reserved ? job_format(job, "kernel_%s", text) : text;
}

static LLVMAttributeRef enum_attribute(const Emitter *e, const char *name) {
    return LLVMCreateEnumAttribute(e->context, LLVMGetEnumAttributeKindForName(name, strlen(name)), 0);
}

static void add_text_attribute(Emitter *e, LLVMAttributeIndex index, const char *key, const char *text) {
    LLVMAddAttributeAtIndex(
        e->kernel, index,
        LLVMCreateStringAttribute(e->context, key, (unsigned)strlen(key), text, (unsigned)strlen(text)));
}

// Without grid_constant, LLVM would copy the map to local memory, where the hardware cannot read it.
static void declare_tensor_map(Emitter *e, LLVMAttributeIndex index) {
    unsigned by_value = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
    unsigned alignment = LLVMGetEnumAttributeKindForName("align", strlen("align"));
    LLVMAddAttributeAtIndex(e->kernel, index,
                            LLVMCreateTypeAttribute(e->context, by_value, LLVMArrayType2(e->i8, TENSOR_MAP_BYTES)));
    LLVMAddAttributeAtIndex(e->kernel, index, LLVMCreateEnumAttribute(e->context, alignment, TENSOR_MAP_ALIGNMENT));
    add_text_attribute(e, index, "nvvm.grid_constant", "");
}

static void add_bound(Emitter *e, const char *key, int bound) {
    if (bound)
        add_text_attribute(e, LLVMAttributeFunctionIndex, key, job_format(e->job, "%d", bound));
}

static void declare_kernel(Emitter *e, const char *symbol) {
    const ValueList *parameters = &e->function->body.arguments;
    const LaunchPlan *plan = e->function->plan;
    LIST(LLVMTypeRef) types = {0};
    for (int i = 0; i < parameters->count; i++) {
        DType element = parameters->items[i]->type->element;
        PUSH(e->job, types, element == DTYPE_I1 ? e->i8 : emit_element_type(e, element));
    }
    for (int i = 0; i < plan->tensor_map_count; i++)
        PUSH(e->job, types, LLVMPointerTypeInContext(e->context, 0));
    if (plan->parked_bytes)
        PUSH(e->job, types, e->i64);
    for (int axis = 0; plan->is_persistent && axis < 3; axis++)
        PUSH(e->job, types, e->i32);
    if (types.count * (int)sizeof(uint64_t) + plan->tensor_map_count * TENSOR_MAP_BYTES > USUAL_PARAMETER_BYTES)
        emit_require_ptx(e, LARGE_PARAMETERS_PTX_VERSION);
    e->kernel =
        LLVMAddFunction(e->module, symbol, LLVMFunctionType(e->void_type, types.items, (unsigned)types.count, false));
    LLVMSetFunctionCallConv(e->kernel, LLVMPTXKernelCallConv);
    for (int i = 0; i < plan->tensor_map_count; i++)
        declare_tensor_map(e, (LLVMAttributeIndex)(1 + parameters->count + i));
    LaunchBounds bounds = launch_bounds(e->function, e->addresses);
    e->most_registers = assembler_limit(&e->function->target, bounds);
    add_bound(e, "nvvm.reqntid", WARP_SIZE * bounds.warps);
    add_bound(e, "nvvm.cluster_dim", plan->is_paired ? 2 : 0);
    add_bound(e, "nvvm.maxnreg", bounds.most_registers);
    add_bound(e, "nvvm.minctasm", bounds.least_programs);
    LLVMAddAttributeAtIndex(e->kernel, LLVMAttributeFunctionIndex, enum_attribute(e, "nounwind"));
}

static void define_parameters(Emitter *e) {
    const ValueList *parameters = &e->function->body.arguments;
    for (int i = 0; i < parameters->count; i++) {
        DType element = parameters->items[i]->type->element;
        LLVMValueRef value = LLVMGetParam(e->kernel, (unsigned)i);
        if (element == DTYPE_I1)
            value = emit_compare(e, LLVMIntNE, value, LLVMConstNull(e->i8));
        else if (!dtype_is_float(element))
            emit_limit_bits(e, value, ~low_mask(lowest_bit((uint64_t)e->function->parameters.items[i].divisor)));
        *emit_define(e, parameters->items[i]) = value;
    }
}

static LLVMValueRef shared_memory(Emitter *e) {
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(e->module, LLVMArrayType2(e->i8, 0), "__shared", SHARED_SPACE);
    LLVMSetAlignment(global, SHARED_ALIGNMENT);
    // As an instruction, it stays out of LLVM's constant expressions, where no rule of ours sees it.
    LLVMValueRef address = emit_pure(e, LLVMBuildFreeze(e->builder, LLVMConstPtrToInt(global, e->i32), ""));
    emit_limit_bits(e, address, ~(uint64_t)(SHARED_ALIGNMENT - 1));
    return address;
}

static Emitter *create_emitter(Function *function, const Backend *backend) {
    Job *job = function->job;
    LLVMContextRef context = backend->context;
    Emitter *e = NEW(job, Emitter);
    *e = (Emitter){
        .job = job,
        .function = function,
        .addresses = analyse_addresses(function),
        .context = context,
        .module = backend->module,
        .builder = backend->builder,
        .void_type = LLVMVoidTypeInContext(context),
        .i1 = LLVMInt1TypeInContext(context),
        .i8 = LLVMInt8TypeInContext(context),
        .i16 = LLVMInt16TypeInContext(context),
        .i32 = LLVMInt32TypeInContext(context),
        .i64 = LLVMInt64TypeInContext(context),
        .f32 = LLVMFloatTypeInContext(context),
        .state = NEW(job, EmitterState),
    };
    e->state->registers = NEW_ARRAY(job, LLVMValueRef *, function->value_count);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        e->state->has_op[op->code] = true;
    e->state->demand = analyse_demand(e);
    e->state->convergent = enum_attribute(e, "convergent");
    e->state->ptx_version = target_architecture(&function->target)->ptx_version;
    return e;
}

// Where the source does not say when to wait for the previous kernel, that comes first. Only then may the next one
// start, since it may take it that all but this kernel have finished. Tensor memory is taken in between, so that
// no program holds columns while it waits for one that needs them.
static void emit_prologue(Emitter *e) {
    bool waits = e->function->target.is_dependent && !e->state->has_op[OP_AWAIT_PREREQUISITES];
    if (waits)
        emit_dependency_control(e, "wait");
    emit_tensor_allocation(e);
    if (waits && !e->state->has_op[OP_LAUNCH_DEPENDENTS])
        emit_dependency_control(e, "launch_dependents");
}

static void build_kernel(Emitter *e, const char *symbol, bool with_line_info) {
    libdevice_link(e);
    declare_kernel(e, symbol);
    emit_continue_in(e, emit_new_block(e));
    emit_open_stretch(e);
    if (with_line_info)
        line_info_begin(e);
    e->state->shared_memory = shared_memory(e);
    emit_enter_role(e, emit_special_register(e, "tid.x"), ir_warp_bits(e->function), 0);
    define_parameters(e);
    emit_prologue(e);
    plan_piecewise(e);
    emit_block(e, &e->function->body);
    emit_tensor_deallocation(e);
    LLVMBuildRetVoid(e->builder);
    line_info_end(e);
    emit_remove_unused(e);
    libdevice_unlink(e);
}

static void check_ptx_version(const Emitter *e) {
    int needed = e->state->ptx_version, newest = target_ptx_version(&e->function->target);
    if (needed > newest)
        fail_at_with(e->job, STATUS_UNAVAILABLE, e->function->place,
                     "this kernel needs PTX %d.%d, but the driver or ptxas reads only up to %d.%d; install a newer one",
                     needed / 10, needed % 10, newest / 10, newest % 10);
}

// `.version` caps the instructions that the assembler takes, and the user's may be of any that it knows. LLVM is not
// told, since it would then choose other instructions too, and knows no version past its own time.
static void declare_newest_version(const Emitter *e, Generated *generated) {
    const char *line = strstr(generated->text, "\n.version "), *rest = strchr(line + 1, '\n');
    int version = target_ptx_version(&e->function->target);
    generated->text = job_format(e->job, "%.*s\n.version %d.%d%s", (int)(line - generated->text), generated->text,
                                 version / 10, version % 10, rest);
    generated->length = strlen(generated->text);
}

Generated codegen(Function *function, const CodegenOptions *options) {
    phase_enter(options->timer, PHASE_BUILD_LLVM);
    const Target *target = &function->target;
    Backend *backend = backend_open(function->job, target_name(target), target_architecture(target)->ptx_version);
    Emitter *e = create_emitter(function, backend);
    Generated generated = {.symbol = symbol_for(function->job, function->name)};
    build_kernel(e, generated.symbol, options->line_info);
    check_ptx_version(e);
    generated.cooperative = e->state->cooperative;
    backend_require_room(function->job, e->state->instructions);
    if (options->wants_llvm) {
        generated.text = backend_llvm_text(backend, &generated.length);
    } else {
        phase_enter(options->timer, PHASE_EMIT_PTX);
        generated.text = backend_ptx(backend, e->state->ptx_version, &generated.length);
        generated.text = mend_for_assembler(function->job, generated.text, &generated.length);
        if (e->state->has_users_code)
            declare_newest_version(e, &generated);
    }
    backend_close(backend);
    return generated;
}
