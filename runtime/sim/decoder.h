// The state of one decoding, and what each family of instructions uses to turn a statement into an Instruction.
#ifndef TILEC_RUNTIME_SIM_DECODER_H
#define TILEC_RUNTIME_SIM_DECODER_H

#include "runtime/sim/kernel.h"
#include "runtime/sim/lexer.h"
#include "support/table.h"

#define BITS_TYPE(bits) ((Type){KIND_BITS, bits, 1, 0})
#define PREDICATE_TYPE ((Type){KIND_PREDICATE, 1, 1, 0})

typedef enum SymbolKind {
    SYMBOL_REGISTER,
    SYMBOL_VARIABLE,
    SYMBOL_DYNAMIC_SHARED,
    SYMBOL_LABEL,
    SYMBOL_TARGETS, // a list of labels; `number` is the first of `size` jumps in the code
    SYMBOL_FUNCTION,
} SymbolKind;

typedef struct Symbol {
    SymbolKind kind;
    int number; // the first register, or a place in the code
    int size;   // bytes of a variable; registers declared as `name<size>`
    bool is_predicate;
    Space space;
    uint64_t address;
    Function *function;
    int depth;
    struct Symbol *hidden; // what the name meant outside this scope
    void **slot;
} Symbol;

typedef struct Jump {
    Token label;
    int from;
} Jump;

typedef struct Scope {
    int first_symbol, first_jump;
} Scope;

// A name, a number, or their sum.
typedef struct Term {
    Token name, component; // `%tid` and `x`; empty where absent
    Number number;
    bool negated;
} Term;

typedef struct Operand {
    char bracket; // '{', '[', '(', '|' for a pair, or 0
    int first, count;
} Operand;

enum { MAX_MODIFIERS = 16, MAX_OPERANDS = 12 };

typedef struct Statement {
    Token opcode;
    int spelling_length;            // of the opcode with its modifiers
    Token modifiers[MAX_MODIFIERS]; // all but the types; emptied as they are taken
    Type types[MAX_MODIFIERS];
    Operand operands[MAX_OPERANDS];
    int modifier_count, type_count, operand_count, operands_taken;
    LIST(Term) terms;
} Statement;

typedef struct Decoder {
    Job *job;
    Lexer lexer;
    SimKernel *kernel;
    Table names, register_ranges, opcodes, constant_numbers;
    LIST(Symbol *) symbols;
    LIST(Scope) scopes;
    LIST(Jump) jumps; // whose labels are not yet known
    LIST(uint64_t) constants;
    const Function *function; // the one being read; null in the kernel
    int register_count;       // of that function, before registers are shared out
    int shared_end, dynamic_shared_alignment;
    int file, line, column;
    Statement statement;
    Instruction in;     // the one being made
    LIST(int) operands; // its operands so far
} Decoder;

// The constant that holds where dynamic shared memory starts, which is known only at the end.
enum { DYNAMIC_SHARED_OPERAND = ~1 };

// A row of a family's table, which ends with an empty row. Its last three fields start off the Instruction.
typedef struct Opcode {
    const char *name;
    void (*decode)(Decoder *d, int sources);
    int sources;
    Handler *run;
    LaneFunction *function;
    int variant;
} Opcode;

// The first is tried first for statements with a floating-point type, and only for those.
extern const Opcode SIM_FLOAT_OPCODES[], SIM_INTEGER_OPCODES[], SIM_BIT_OPCODES[], SIM_COMPARE_OPCODES[],
    SIM_CONVERT_OPCODES[], SIM_MOVE_OPCODES[], SIM_CONTROL_OPCODES[], SIM_BARRIER_OPCODES[], SIM_COLLECTIVE_OPCODES[],
    SIM_LOAD_STORE_OPCODES[], SIM_ATOMIC_OPCODES[], SIM_ASYNC_COPY_OPCODES[], SIM_MMA_OPCODES[], SIM_WGMMA_OPCODES[],
    SIM_MBARRIER_OPCODES[], SIM_REGISTER_POOL_OPCODES[], SIM_OBSERVE_OPCODES[], SIM_TENSOR_MEMORY_OPCODES[],
    SIM_PAIR_OPCODES[];

// symbols.c
void ptx_open_scope(Decoder *d);
void ptx_close_scope(Decoder *d);
Symbol *ptx_declare(Decoder *d, Token name, SymbolKind kind);
// `count` is 0 for one register that is named in full.
void ptx_declare_registers(Decoder *d, Token name, int count, Type type);
int ptx_new_register(Decoder *d);
const Symbol *ptx_find(const Decoder *d, Token name);
// Null and -1 if the name is not a register's.
const Symbol *ptx_register_declaration(const Decoder *d, Token name);
int ptx_find_register(const Decoder *d, Token name);
int ptx_constant_operand(Decoder *d, uint64_t value);

// variables.c
bool ptx_accept_variables(Decoder *d, bool is_extern);
// One `.param` of a kernel, or of a function if `is_local`. A function that was declared before gives its `known`
// place.
Span ptx_read_parameter(Decoder *d, bool is_local, const Span *known);
int ptx_reserve_local(Decoder *d, int size, int alignment);

// statement.c
void ptx_index_opcodes(Decoder *d);
// Reads the rest of an instruction whose first name, or whose '@', has been taken.
void ptx_read_instruction(Decoder *d, Token first);
Instruction ptx_blank_instruction(const Decoder *d, Handler *run);
// Adds an instruction that the text only implies. It has one source, and its result is returned.
int ptx_emit_implied(Decoder *d, Instruction in, int source);
void ptx_emit(Decoder *d, Instruction in, const int *operands, int count);
// Emits the instruction being made and starts another with the same guard.
void ptx_finish_instruction(Decoder *d);
Type ptx_type_named(Token name);
_Noreturn void ptx_unsupported(const Decoder *d);
void ptx_require(const Decoder *d, bool is_supported);

// modifiers.c. A statement is refused if it has a modifier that nothing took. Choices are separated by spaces.
bool ptx_take(Decoder *d, const char *modifier);
// The position among the choices of the one that is present, else `otherwise`; which if negative refuses the statement.
int ptx_take_choice(Decoder *d, const char *choices, int otherwise);
void ptx_ignore(Decoder *d, const char *choices);
void ptx_take_flag(Decoder *d, const char *modifier, uint32_t flag);
// Requires that many types, and gives the first to the instruction, and the last as its source type.
Type ptx_take_types(Decoder *d, int count);
void ptx_take_rounding(Decoder *d);
Space ptx_take_space(Decoder *d);
void ptx_take_ordering(Decoder *d);
// Returns whether a cache policy follows the other operands.
bool ptx_take_cache_hints(Decoder *d);
void ptx_take_vector_width(Decoder *d);
void ptx_take_shape(Decoder *d, int *m, int *n, int *k);

// operands.c. Each takes the statement's next operand, and adds to the instruction's.
int ptx_operands_left(const Decoder *d);
// The next operand, which is not taken.
Operand ptx_peek_operand(const Decoder *d);
const Term *ptx_take_terms(Decoder *d, char bracket, int count);
uint64_t ptx_take_integer(Decoder *d);
void ptx_add_results(Decoder *d, int count);
// `a|b`, of which the second may be absent.
void ptx_add_result_pair(Decoder *d);
void ptx_add_vector(Decoder *d, Type type, int count);
void ptx_add_sources(Decoder *d, Type type, int count);
void ptx_add_constant(Decoder *d, uint64_t value);
// Adds the base, and returns the offset.
int64_t ptx_add_address(Decoder *d, Space space);
// The same for `[address, {coordinates}]`.
int64_t ptx_add_coordinates(Decoder *d, Space space, int count);
// One result and `sources` sources of the statement's one type.
void ptx_decode_plain(Decoder *d, int sources);
uint64_t ptx_number_as(Number number, Type type);
int ptx_register_named(const Decoder *d, Token name);

// special_registers.c; -1 if the term names none.
int ptx_read_special_register(Decoder *d, const Term *term);

// flow.c
Flow ptx_flow_of(const char *opcode);
// Fills in the sets of pointers and loads of the code from `start`, while its registers are still apart.
void ptx_trace_flow(Decoder *d, int start);

// registers.c. Renumbers the registers of the code from `start`, so that those never live together share storage.
void ptx_share_registers(Decoder *d, int start);

// load_store.c
// Takes the type, space and hints of a load, store or atomic. Returns whether a cache policy follows the operands.
bool ptx_take_access(Decoder *d);
// Every instruction that may write shared memory must say how narrowly.
void ptx_note_shared_write(Decoder *d, int bytes);

// queues.c. Decodes a commit or a wait, if the statement is one.
bool ptx_decode_group(Decoder *d, int queue_kind);

// bulk_copy.c
void ptx_decode_bulk_copy(Decoder *d);

// pairs.c
void ptx_decode_cluster_barrier(Decoder *d);

// control.c
void ptx_emit_jump(Decoder *d, Token label);
void ptx_emit_return(Decoder *d);

#endif
