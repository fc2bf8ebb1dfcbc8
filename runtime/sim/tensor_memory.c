// Allocates tensor memory, and moves words between it and registers. Each program has all the columns to itself.
#include "runtime/sim/tensor_memory.h"

#include "runtime/sim/memory.h"
#include "runtime/sim/shared_operands.h"

enum { MAX_MOVED_REGISTERS = 128, POISON = 0xFF };

void sim_reset_tensor_memory(Machine *machine, Program *program) {
    size_t size = sizeof(TensorMemory) + (machine->shared_end / CHUNK_BYTES + 1) * sizeof(TensorUse);
    if (!program->tensor_memory)
        program->tensor_memory = job_allocate(machine->job, size, 1);
    memset(program->tensor_memory, 0, size);
}

void sim_check_tensor_memory_at_end(const Warp *last) {
    const TensorMemory *memory = last->program->tensor_memory;
    for (int i = 0; i < COUNT_OF(memory->allocations); i++)
        if (memory->allocations[i].size)
            sim_fault(last, -1, "a program ends with no tcgen05.dealloc for %d columns of tensor memory",
                      memory->allocations[i].size);
}

void ptx_add_tensor_address(Decoder *d) {
    ptx_add_constant(d, (uint64_t)ptx_add_address(d, SPACE_SHARED));
}

uint32_t sim_tensor_operand(const Warp *warp, int index, int lane) {
    return (uint32_t)(source(warp, warp->current, index)[lane] + source(warp, warp->current, index + 1)[lane]);
}

static uint32_t uniform_operand(const Warp *warp, int index) {
    int first = lowest_bit(warp->active);
    FOR_EACH_BIT (lane, warp->active)
        if (sim_tensor_operand(warp, index, (int)lane) != sim_tensor_operand(warp, index, first))
            sim_fault(warp, (int)lane, "the lanes of a warp give tcgen05 different addresses");
    return sim_tensor_operand(warp, index, first);
}

static int column_count(const Warp *warp, const Instruction *in) {
    uint32_t count = (uint32_t)source(warp, in, 2)[lowest_bit(warp->active)];
    if (count < FEWEST_COLUMNS || count > TENSOR_COLUMNS || !is_power_of_two(count))
        sim_fault(warp, -1, "tensor memory is allocated in a power of two from %d to %d columns, not %u",
                  FEWEST_COLUMNS, TENSOR_COLUMNS, count);
    return (int)count;
}

static void assign_columns(TensorMemory *memory, Span columns, Span owner) {
    for (int column = columns.offset; column < columns.offset + columns.size; column += FEWEST_COLUMNS)
        memory->allocations[column / FEWEST_COLUMNS] = owner;
    for (int lane = 0; lane < TENSOR_LANES; lane++) {
        memset(&memory->words[lane][columns.offset], POISON, (size_t)columns.size * sizeof(uint32_t));
        if (lane % BAND_LANES == 0)
            memset(&memory->strips[lane / BAND_LANES][columns.offset], 0, (size_t)columns.size * sizeof(Strip));
    }
}

// It searches from the top, so that code which takes the address to be zero fails. Sizes never grow, so a place is
// free if its first column is.
static Span free_columns(const Warp *warp, int count) {
    for (int column = TENSOR_COLUMNS - count; column >= 0; column -= count)
        if (!warp->program->tensor_memory->allocations[column / FEWEST_COLUMNS].size)
            return (Span){column, count};
    sim_fault(warp, -1, "deadlock: tcgen05.alloc waits for %d columns, but the program itself holds them", count);
}

// The sources are the shared address that gets the result, and the count of columns.
static void run_alloc(Warp *warp, const Instruction *in) {
    TensorMemory *memory = warp->program->tensor_memory;
    int count = column_count(warp, in);
    if (memory->has_relinquished)
        sim_fault(warp, -1, "tcgen05.alloc comes after tcgen05.relinquish_alloc_permit");
    if (memory->last_size && count > memory->last_size)
        sim_fault(warp, -1, "tcgen05.alloc asks for %d columns after one that asked for only %d", count,
                  memory->last_size);
    Span columns = free_columns(warp, count);
    assign_columns(memory, columns, columns);
    memory->last_size = count;

    uint32_t slot = uniform_operand(warp, 0), address = (uint32_t)columns.offset;
    if (slot % sizeof address)
        sim_fault(warp, -1, "misaligned address: tcgen05.alloc writes a word of 4 bytes");
    unsigned char *bytes = sim_locate_bytes(warp, 0, SPACE_SHARED, slot, sizeof address);
    sim_note_write(warp, slot, sizeof address, &address, WRITE_PLAIN);
    memcpy(bytes, &address, sizeof address);
}

static void run_dealloc(Warp *warp, const Instruction *in) {
    TensorMemory *memory = warp->program->tensor_memory;
    uint32_t address = uniform_operand(warp, 0);
    int count = column_count(warp, in);
    Span held = address < TENSOR_COLUMNS ? memory->allocations[address / FEWEST_COLUMNS] : (Span){0};
    if ((uint32_t)held.offset != address || held.size != count)
        sim_fault(warp, -1, "tcgen05.dealloc frees %d columns at 0x%x, which no tcgen05.alloc gave", count, address);
    sim_begin_tensor_use(warp, TENSOR_DEALLOC, 0, 0);
    for (int lane = 0; lane < TENSOR_LANES; lane += BAND_LANES)
        sim_note_tensor_write(warp, (TensorAddress){lane, held.offset}, count);
    assign_columns(memory, held, (Span){0});
}

static void run_relinquish(Warp *warp, const Instruction *in) {
    (void)in;
    warp->program->tensor_memory->has_relinquished = true;
}

typedef enum MoveShape { SHAPE_32X32, SHAPE_16X32_TWICE, SHAPE_16X64, SHAPE_16X128, SHAPE_16X256 } MoveShape;

// A tcgen05.ld or tcgen05.st.
typedef struct Move {
    MoveShape shape;
    int registers;
    int cells_a_register; // 2 where each column has 16 bits of it
    int second_half;      // the column at which the upper threads of SHAPE_16X32_TWICE start
} Move;

static TensorAddress place_in_shape(MoveShape shape, int thread, int r) {
    switch (shape) {
    case SHAPE_32X32: return (TensorAddress){thread, r};
    case SHAPE_16X32_TWICE: return (TensorAddress){thread % 16, r};
    case SHAPE_16X64: return (TensorAddress){thread / 4 + 8 * (thread % 2), thread / 2 % 2 + 2 * r};
    case SHAPE_16X128: return (TensorAddress){thread / 4 + 8 * (r % 2), thread % 4 + 4 * (r / 2)};
    case SHAPE_16X256: break;
    }
    return (TensorAddress){thread / 4 + 8 * (r / 2 % 2), r % 2 + 2 * (thread % 4) + 8 * (r / 4)};
}

static uint32_t *word_of(const Warp *warp, const Move *move, TensorAddress base, int thread, int r) {
    TensorAddress place = place_in_shape(move->shape, thread, r);
    int column = base.column + place.column * move->cells_a_register + thread / 16 * move->second_half;
    return &warp->program->tensor_memory->words[base.lane + place.lane][column];
}

// Checks and notes the whole move, and gives its address.
static TensorAddress begin_move(Warp *warp, const Move *move, TensorAction action) {
    void (*note)(Warp *, TensorAddress, int) = action == TENSOR_LOAD ? sim_note_tensor_read : sim_note_tensor_write;
    TensorAddress base = tensor_address(uniform_operand(warp, 0));
    int own = warp->index % WARPGROUP_WARPS * WARP_SIZE, lanes = move->shape == SHAPE_32X32 ? WARP_SIZE : BAND_LANES;
    if (base.lane < own || base.lane + lanes > own + WARP_SIZE || base.lane % BAND_LANES)
        sim_fault(warp, -1, "out of bounds: the warp has lanes %d to %d of tensor memory, but moves %d from lane %d",
                  own, own + WARP_SIZE - 1, lanes, base.lane);
    sim_begin_tensor_use(warp, action, 0, 0);
    int columns = move->registers * move->cells_a_register * (move->shape >= SHAPE_16X64 ? 2 : 1);
    note(warp, base, columns);
    if (move->shape == SHAPE_32X32)
        note(warp, (TensorAddress){base.lane + BAND_LANES, base.column}, columns);
    else if (move->second_half)
        note(warp, (TensorAddress){base.lane, base.column + move->second_half}, columns);
    return base;
}

static void run_load(Warp *warp, const Instruction *in) {
    const Move *move = in->detail;
    TensorAddress base = begin_move(warp, move, TENSOR_LOAD);
    for (int r = 0; r < move->registers; r++) {
        FOR_EACH_BIT (thread, warp->active) {
            const uint32_t *word = word_of(warp, move, base, (int)thread, r);
            result(warp, in, r)[thread] = move->cells_a_register == 1 ? *word : (*word & 0xFFFF) | word[1] << 16;
        }
    }
}

static void run_store(Warp *warp, const Instruction *in) {
    const Move *move = in->detail;
    TensorAddress base = begin_move(warp, move, TENSOR_STORE);
    for (int r = 0; r < move->registers; r++) {
        FOR_EACH_BIT (thread, warp->active) {
            uint32_t *word = word_of(warp, move, base, (int)thread, r),
                     value = (uint32_t)source(warp, in, 2 + r)[thread];
            *word = move->cells_a_register == 1 ? value : value & 0xFFFF;
            if (move->cells_a_register == 2)
                word[1] = value >> 16;
        }
    }
}

static void decode_move(Decoder *d, bool is_load) {
    Move *move = NEW(d->job, Move);
    move->shape = (MoveShape)ptx_take_choice(d, "32x32b 16x32bx2 16x64b 16x128b 16x256b", -1);
    move->registers =
        1 << (ptx_take_choice(d, "x1 x2 x4 x8 x16 x32 x64 x128", -1) + max_int((int)move->shape - SHAPE_16X64, 0));
    move->cells_a_register = 1 + ptx_take(d, is_load ? "pack::16b" : "unpack::16b");
    ptx_require(d, ptx_take_types(d, 1).bits == 32 && move->registers <= MAX_MOVED_REGISTERS);
    d->in.run = is_load ? run_load : run_store;
    d->in.detail = move;
    if (is_load)
        ptx_add_results(d, move->registers);
    ptx_add_tensor_address(d);
    uint64_t second_half = move->shape == SHAPE_16X32_TWICE ? ptx_take_integer(d) : 0;
    ptx_require(d, second_half < TENSOR_COLUMNS);
    move->second_half = (int)second_half;
    if (!is_load)
        ptx_add_vector(d, BITS_TYPE(32), move->registers);
}

static void decode_allocation(Decoder *d) {
    static Handler *const HANDLERS[] = {run_alloc, run_dealloc, run_relinquish};
    d->in.run = HANDLERS[ptx_take_choice(d, "alloc dealloc relinquish_alloc_permit", -1)];
    if (d->in.run == run_relinquish)
        return;
    if (d->in.run == run_alloc) {
        ptx_ignore(d, "shared::cta");
        ptx_add_tensor_address(d);
        ptx_note_shared_write(d, sizeof(uint32_t));
    } else {
        ptx_add_sources(d, BITS_TYPE(32), 1);
        ptx_add_constant(d, 0);
    }
    ptx_add_sources(d, BITS_TYPE(32), 1);
}

static void decode_tcgen05(Decoder *d, int sources) {
    (void)sources;
    d->kernel->uses_tensor_memory = true;
    ptx_ignore(d, "cta_group::1");
    if (ptx_take(d, "sync") && ptx_take(d, "aligned"))
        d->in.gathering = GATHER_WARP;
    if (ptx_take(d, "mma"))
        ptx_decode_tensor_mma(d);
    else if (ptx_take(d, "cp"))
        ptx_decode_tensor_copy(d);
    else if (ptx_take(d, "ld"))
        decode_move(d, true);
    else if (ptx_take(d, "st"))
        decode_move(d, false);
    else if (!ptx_decode_tensor_order(d))
        decode_allocation(d);
}

const Opcode SIM_TENSOR_MEMORY_OPCODES[] = {{"tcgen05", decode_tcgen05, 0, NULL, NULL, 0}, {0}};
