// Loads and stores, of vectors and of matrices.
#include "runtime/sim/decoder.h"
#include "runtime/sim/global_checks.h"

enum { MATRIX_ROWS = 8, MATRIX_ROW_BYTES = 16 };

static void note_reads(Warp *warp, const Access *access, bool is_strong) {
    FOR_EACH_BIT (lane, access->shared_lanes)
        sim_note_read(warp, shared_address(warp, access, lane), access->size, is_strong);
    if (!access->watched_lanes)
        return;
    if (is_strong)
        sim_order_strong_read(warp, access);
    sim_begin_deed(warp, DEED_READ);
    FOR_EACH_BIT (lane, access->watched_lanes)
        sim_check_global(warp, (int)lane, access->bytes[lane], access->size, NULL);
}

static void run_load(Warp *warp, const Instruction *in) {
    Access access;
    locate_operand(warp, in, ACCESS_LOAD, &access);
    note_reads(warp, &access, in->flags & FLAG_STRONG);
    Type type = in->type;
    int size = type_bytes(type);
    for (int i = 0, at = 0; i < in->width; i++, at += size) {
        uint64_t *out = result(warp, in, i);
        FOR_EACH_BIT (lane, access.lanes)
            out[lane] = extend(type, read_element(access.bytes[lane] + at, size));
    }
    if (in->flags & FLAG_STRONG)
        finish_strong_access(warp, in, &access);
}

static void run_store(Warp *warp, const Instruction *in) {
    Access access;
    locate_operand(warp, in, ACCESS_STORE, &access);
    int size = type_bytes(in->type);
    // Each element is written as 8 bytes, of which the next overwrites the excess.
    unsigned char values[WARP_SIZE][MAX_ACCESS_BYTES + sizeof(uint64_t)];
    for (int i = 0, at = 0; i < in->width; i++, at += size) {
        const uint64_t *elements = source(warp, in, 1 + i);
        for (int lane = 0; lane < WARP_SIZE; lane++)
            memcpy(&values[lane][at], &elements[lane], sizeof(uint64_t));
    }
    if (access.watched_lanes)
        sim_begin_deed(warp, DEED_WRITE);
    FOR_EACH_BIT (lane, access.lanes)
        sim_store(warp, &access, (int)lane, values[lane], in->flags & FLAG_STRONG);
    if (in->flags & FLAG_STRONG)
        finish_strong_access(warp, in, &access);
}

bool ptx_take_access(Decoder *d) {
    Type type = ptx_take_types(d, 1);
    d->in.space = (uint8_t)ptx_take_space(d);
    ptx_take_vector_width(d);
    ptx_take_ordering(d);
    ptx_require(d, type_bytes(type) && type_bytes(type) * d->in.width <= MAX_ACCESS_BYTES);
    return ptx_take_cache_hints(d);
}

void ptx_note_shared_write(Decoder *d, int bytes) {
    if (d->in.space == SPACE_SHARED || d->in.space == SPACE_GENERIC)
        d->kernel->narrowest_shared_write = min_int(d->kernel->narrowest_shared_write, bytes);
}

static void decode_load(Decoder *d, int sources) {
    bool has_policy = ptx_take_access(d);
    ptx_require(d, d->in.type.count == 1);
    ptx_add_results(d, d->in.width);
    d->in.offset = ptx_add_address(d, d->in.space);
    ptx_add_sources(d, BITS_TYPE(64), has_policy ? sources : 0);
}

static void decode_store(Decoder *d, int sources) {
    bool has_policy = ptx_take_access(d);
    d->in.offset = ptx_add_address(d, d->in.space);
    ptx_add_vector(d, d->in.type, d->in.width);
    ptx_add_sources(d, BITS_TYPE(64), has_policy ? sources : 0);
    ptx_note_shared_write(d, type_bytes(d->in.type) * d->in.width);
}

// Eight rows of eight 16-bit elements.
typedef struct Matrix {
    uint16_t at[MATRIX_ROWS][MATRIX_ROWS];
} Matrix;

// Four lanes hold a row, two elements each.
static uint16_t *held_element(Matrix *matrix, bool is_transposed, int lane, int half) {
    int row = lane / 4, column = lane % 4 * 2 + half;
    return is_transposed ? &matrix->at[column][row] : &matrix->at[row][column];
}

static void matrix_to_lanes(Matrix *matrix, bool is_transposed, uint64_t *out) {
    for (int lane = 0; lane < WARP_SIZE; lane++)
        out[lane] = *held_element(matrix, is_transposed, lane, 0) |
                    (uint64_t)*held_element(matrix, is_transposed, lane, 1) << 16;
}

static Matrix matrix_from_lanes(const uint64_t *lanes, bool is_transposed) {
    Matrix matrix;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        for (int half = 0; half < 2; half++)
            *held_element(&matrix, is_transposed, lane, half) = (uint16_t)(lanes[lane] >> 16 * half);
    return matrix;
}

// Eight lanes give the rows of each matrix.
static void locate_rows(Warp *warp, const Instruction *in, AccessKind kind, Access *access) {
    uint32_t lanes = (uint32_t)low_mask(MATRIX_ROWS * in->width);
    *access = (Access){.kind = kind, .space = in->space, .size = MATRIX_ROW_BYTES, .lanes = lanes};
    sim_locate(warp, access, source(warp, in, 0), in->offset);
    if (access->shared_lanes != lanes)
        sim_fault(warp, -1, "ldmatrix and stmatrix need addresses in shared memory");
}

static void run_load_matrix(Warp *warp, const Instruction *in) {
    Access access;
    locate_rows(warp, in, ACCESS_LOAD, &access);
    note_reads(warp, &access, false);
    for (int i = 0; i < in->width; i++) {
        Matrix matrix;
        for (int row = 0; row < MATRIX_ROWS; row++)
            memcpy(matrix.at[row], access.bytes[i * MATRIX_ROWS + row], MATRIX_ROW_BYTES);
        matrix_to_lanes(&matrix, in->flags & FLAG_TRANSPOSE, result(warp, in, i));
    }
}

static void run_store_matrix(Warp *warp, const Instruction *in) {
    Access access;
    locate_rows(warp, in, ACCESS_STORE, &access);
    for (int i = 0; i < in->width; i++) {
        Matrix matrix = matrix_from_lanes(source(warp, in, 1 + i), in->flags & FLAG_TRANSPOSE);
        for (int row = 0; row < MATRIX_ROWS; row++)
            sim_store(warp, &access, i * MATRIX_ROWS + row, matrix.at[row], false);
    }
}

static void run_move_matrix(Warp *warp, const Instruction *in) {
    Matrix matrix = matrix_from_lanes(source(warp, in, 0), false);
    matrix_to_lanes(&matrix, true, result(warp, in, 0));
}

static void decode_matrix(Decoder *d, int sources) {
    Instruction *in = &d->in;
    ptx_require(d, ptx_take_types(d, 1).bits == 16 && ptx_take(d, "m8n8"));
    ptx_ignore(d, "sync aligned");
    ptx_take_flag(d, "trans", FLAG_TRANSPOSE);
    in->gathering = GATHER_WARP;
    in->space = (uint8_t)ptx_take_space(d);
    in->width = (uint8_t)(1 << ptx_take_choice(d, "x1 x2 x4", 0));
    if (in->run != run_store_matrix)
        ptx_add_results(d, in->width);
    if (in->run != run_move_matrix)
        in->offset = ptx_add_address(d, in->space);
    if (sources)
        ptx_add_vector(d, BITS_TYPE(32), in->width);
}

const Opcode SIM_LOAD_STORE_OPCODES[] = {
    {"ld", decode_load, 1, run_load, NULL, 0},
    {"ldu", decode_load, 1, run_load, NULL, 0},
    {"st", decode_store, 1, run_store, NULL, 0},
    {"ldmatrix", decode_matrix, 0, run_load_matrix, NULL, 0},
    {"stmatrix", decode_matrix, 1, run_store_matrix, NULL, 0},
    {"movmatrix", decode_matrix, 1, run_move_matrix, NULL, 0},
    {0},
};
