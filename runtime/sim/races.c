// Finds races between the warps of a program in shared memory. Memory is divided into cells as wide as the kernel's
// narrowest write, so a write always covers whole cells, and two accesses to one cell that conflict truly overlap.
#include "runtime/sim/memory.h"
#include "runtime/sim/tensor_memory.h"

// Under barriers of the whole program, only the latest epoch matters. Where warps drift apart, older readers are kept
// under the least of their epochs, which may miss a race but never invents one.
struct Cell {
    uint32_t writers, write_epoch; // several warps only if they wrote one value, or wrote strongly
    uint32_t readers, read_epoch;
    uint32_t older_readers, older_epoch;
    int write_line, read_line;    // of the PTX, for the latest of each
    uint32_t loaders, load_epoch; // warps whose ordinary loads a bulk copy must be fenced from
    uint32_t holds;               // unfinished reads
    uint16_t copies;              // unfinished writes
    bool is_strong, has_plain_reader;
    bool is_ordinary; // written through the generic proxy
};

size_t sim_cell_bytes(const Machine *machine) {
    return (((machine->shared_end - SHARED_START) >> machine->cell_shift) + 1) * sizeof(Cell);
}

static Cell *cell_at(const Warp *warp, uint32_t address) {
    return &warp->program->cells[(address - SHARED_START) >> warp->machine->cell_shift];
}

#define FOR_EACH_CELL(cell, warp, address, size)                                                                       \
    for (Cell *cell = cell_at(warp, address), *last = cell_at(warp, (address) + (uint32_t)(size) - 1); cell <= last;   \
         cell++)

static _Noreturn void report(const Warp *warp, const Cell *cell, const char *verb, const char *clause) {
    sim_fault(warp, -1, "race in shared memory: byte %td is %s %s",
              (cell - warp->program->cells) << warp->machine->cell_shift, verb, clause);
}

static _Noreturn void report_rival(const Warp *warp, const Cell *cell, const char *verb, uint32_t rivals, bool wrote) {
    report(warp, cell, verb,
           job_format(warp->machine->job, "after warp %d %s it (%s), with no barrier between", lowest_bit(rivals),
                      wrote ? "wrote" : "read",
                      sim_describe_line(warp->machine, wrote ? cell->write_line : cell->read_line)));
}

static inline void check_read(const Warp *warp, Cell *cell, bool is_strong) {
    if (!cell->write_line && warp->machine->launch->sanitize)
        sim_fault(warp, -1, "uninitialised memory: byte %td of shared memory is read before anything has written it",
                  (cell - warp->program->cells) << warp->machine->cell_shift);
    cell->read_line = warp->current->ptx_line;
    uint32_t rivals = unordered_warps(warp, cell->writers, cell->write_epoch);
    // Where several wrote the same value, it is enough that one of those writes is past.
    if (cell->is_strong ? rivals && !is_strong : rivals && rivals == cell->writers)
        report_rival(warp, cell, "read", rivals, true);
    if (cell->copies && !cell->writers)
        report(warp, cell, "read", "before the wait for the asynchronous copy that writes it");
}

static inline void record_read(const Warp *warp, Cell *cell, bool is_strong) {
    bool joins = cell->readers && cell->read_epoch == warp->epoch;
    if (!joins && cell->has_plain_reader && unordered_warps(warp, cell->readers, cell->read_epoch)) {
        if (!cell->older_readers || cell->read_epoch < cell->older_epoch)
            cell->older_epoch = cell->read_epoch;
        cell->older_readers |= cell->readers;
    }
    cell->readers = (joins ? cell->readers : 0) | 1u << warp->index;
    cell->has_plain_reader = (joins && cell->has_plain_reader) || !is_strong;
    cell->read_epoch = warp->epoch;
}

static void record_write(const Warp *warp, uint32_t epoch, Cell *cell) {
    cell->writers = (cell->write_epoch == epoch ? cell->writers : 0) | 1u << warp->index;
    cell->write_epoch = epoch;
}

// Earlier loads are forgotten once they are fenced, or once the same warp loads again.
static inline void record_load(const Warp *warp, Cell *cell) {
    uint32_t own = 1u << warp->index;
    if (cell->load_epoch != warp->epoch) {
        cell->loaders = unfenced_warps(warp, PROXY_SHARED, cell->loaders & ~own, cell->load_epoch);
        if (!cell->loaders || warp->epoch < cell->load_epoch)
            cell->load_epoch = warp->epoch;
    }
    cell->loaders |= own;
}

void sim_note_read(Warp *warp, uint32_t address, int size, bool is_strong) {
    FOR_EACH_CELL (cell, warp, address, size) {
        check_read(warp, cell, is_strong);
        record_read(warp, cell, is_strong);
        record_load(warp, cell);
    }
}

// Where several wrote the same value, it is enough that one of those writes is fenced.
static inline bool lacks_fence_after_write(const Warp *warp, const Cell *cell) {
    return cell->is_ordinary && cell->writers &&
           unfenced_warps(warp, PROXY_SHARED, cell->writers, cell->write_epoch) == cell->writers;
}

static void check_bulk_write(const Warp *warp, const Cell *cell) {
    if (unfenced_warps(warp, PROXY_SHARED, cell->loaders, cell->load_epoch))
        report(warp, cell, "written", "by a bulk copy after an ordinary load, with no fence.proxy.async between");
    if (lacks_fence_after_write(warp, cell))
        report(warp, cell, "written", "by a bulk copy after an ordinary store, with no fence.proxy.async between");
}

static void check_write(const Warp *warp, const Cell *cell, uint32_t rival_writers, WriteKind kind) {
    if (cell->copies)
        report(warp, cell, "written", "before the wait for the asynchronous copy that writes it");
    if (cell->holds)
        report(warp, cell, "written", "before the wait for a wgmma or bulk store that reads it");
    if (rival_writers && !(kind == WRITE_STRONG && cell->is_strong))
        report_rival(warp, cell, "written", rival_writers, true);
    uint32_t rival_readers = unordered_warps(warp, cell->older_readers, cell->older_epoch);
    if (kind != WRITE_STRONG || cell->has_plain_reader)
        rival_readers |= unordered_warps(warp, cell->readers, cell->read_epoch);
    if (rival_readers)
        report_rival(warp, cell, "written", rival_readers, false);
    if (kind == WRITE_BULK)
        check_bulk_write(warp, cell);
}

void sim_note_write(Warp *warp, uint32_t address, int size, const void *value, WriteKind kind) {
    size_t width = (size_t)1 << warp->machine->cell_shift;
    const unsigned char *before = warp->program->shared + address, *after = value;
    if (warp->program->tensor_memory)
        sim_check_product_reads(warp, address, size);
    FOR_EACH_CELL (cell, warp, address, size) {
        uint32_t rivals = unordered_warps(warp, cell->writers, cell->write_epoch);
        bool repeats =
            kind != WRITE_STRONG && !cell->is_strong && (rivals || cell->copies) && memcmp(before, after, width) == 0;
        if (!repeats) {
            check_write(warp, cell, rivals, kind);
            // A strong write does not hide the warp's own plain write just before it.
            bool follows_plain =
                !cell->is_strong && (cell->writers >> warp->index & 1) && cell->write_epoch == warp->epoch;
            cell->writers = kind == WRITE_STRONG && cell->is_strong ? cell->writers : 0;
            cell->readers = cell->older_readers = cell->loaders = 0;
            cell->write_line = warp->current->ptx_line;
            cell->is_strong = kind == WRITE_STRONG && !follows_plain;
            cell->is_ordinary = kind == WRITE_PLAIN || kind == WRITE_STRONG;
        }
        if (kind == WRITE_PLAIN || kind == WRITE_STRONG)
            record_write(warp, warp->epoch, cell);
        else if (++cell->copies == UINT16_MAX)
            report(warp, cell, "written", "by asynchronous copies again and again with no wait");
        before += width;
        after += width;
    }
}

void sim_note_landing(const Warp *writer, uint32_t epoch, uint32_t address, int size) {
    FOR_EACH_CELL (cell, writer, address, size) {
        cell->copies--;
        // An earlier copy of the same value has made it readable already.
        if (!cell->writers || cell->write_epoch == epoch)
            record_write(writer, epoch, cell);
    }
}

static inline void check_asynchronous_read(const Warp *warp, Cell *cell, const char *reader) {
    check_read(warp, cell, false);
    if (lacks_fence_after_write(warp, cell))
        report(
            warp, cell, "read",
            job_format(warp->machine->job, "by %s after an ordinary store, with no fence.proxy.async between", reader));
}

void sim_check_tcgen05_read(Warp *warp, uint32_t address, int size) {
    FOR_EACH_CELL (cell, warp, address, size)
        check_asynchronous_read(warp, cell, "tcgen05");
}

void sim_note_hold(Warp *warp, uint32_t address, int size) {
    FOR_EACH_CELL (cell, warp, address, size) {
        check_asynchronous_read(warp, cell, "wgmma or a bulk store");
        cell->holds++;
    }
}

void sim_note_release(Warp *warp, uint32_t address, int size) {
    FOR_EACH_CELL (cell, warp, address, size) {
        cell->holds--;
        record_read(warp, cell, false);
    }
}
