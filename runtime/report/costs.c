// Sums the simulator's counts by operation and by source line, and works out how many programs are resident.
#include "compiler/target/occupancy.h"
#include "runtime/report/report.h"

static void add_costs(Costs *total, const Costs *costs) {
    sim_add_counts(&total->counts, &costs->counts);
    total->conversions += costs->conversions;
}

static void charge(Report *report, const Row *row, const Costs *costs) {
    SourceLine *line = report_line_at(report, row->place);
    if (line)
        add_costs(&line->costs, costs);
    if (row->op)
        add_costs(&report->op_costs[row->op->id], costs);
    add_costs(&report->total, costs);
}

// Both texts have the same statements, in the same order.
static void count_statements(Report *report) {
    Lines launched = split_lines(report->job, report->code->binary.ptx.data);
    Row *row = report->ptx.items, *end = row + report->ptx.count;
    for (int i = 0; i < launched.count; i++) {
        if (!is_ptx_statement(launched.items[i]))
            continue;
        while (row < end && !is_ptx_statement(row->text))
            row++;
        JOB_REQUIRE(report->job, row < end);
        if (i + 1 < report->launch.line_count) {
            Costs costs = {.counts = report->launch.by_line[i + 1]};
            row->executions = costs.counts.warp_instructions;
            charge(report, row, &costs);
        }
        row++;
    }
}

// An operation has run as often as its busiest instruction, which each of the program's warps runs.
static void count_runs_of_operations(Report *report) {
    uint64_t *busiest = NEW_ARRAY(report->job, uint64_t, report->function->op_count);
    for (const Row *row = report->ptx.items; row < report->ptx.items + report->ptx.count; row++)
        if (row->op && row->executions > busiest[row->op->id])
            busiest[row->op->id] = row->executions;
    uint64_t warps = (uint64_t)report->function->target.num_warps;
    for (const Row *row = report->layout_ir.items; row < report->layout_ir.items + report->layout_ir.count; row++)
        if (row->op && row->op->code == OP_CONVERT)
            charge(report, row, &(Costs){.conversions = (busiest[row->op->id] + warps - 1) / warps});
}

static Occupancy find_occupancy(const Report *report) {
    const Target *target = &report->function->target;
    int warps = code_threads(report->code) / WARP_SIZE;
    int registers = min_int(report->assembled.registers, register_budget(target, warps, 1));
    int by_warps = occupancy_by_registers(target, warps, REGISTER_STEP);
    int by_registers = occupancy_by_registers(target, warps, max_int(registers, REGISTER_STEP));
    int by_shared_memory = occupancy_by_shared_memory(target, report->function->shared_bytes);
    Occupancy occupancy = {.programs = min_int(by_registers, by_shared_memory),
                           .most_warps = target_architecture(target)->resident_warps};
    occupancy.warps = occupancy.programs * warps;
    if (occupancy.programs == by_warps)
        occupancy.limit = "warps";
    else if (by_registers == by_shared_memory)
        occupancy.limit = "registers and shared memory";
    else
        occupancy.limit = by_registers < by_shared_memory ? "registers" : "shared memory";
    return occupancy;
}

void report_count(Report *report) {
    report->op_costs = NEW_ARRAY(report->job, Costs, report->function->op_count);
    report->occupancy = find_occupancy(report);
    report->launch = line_counts_read(report->job, report->code->line_counts);
    if (!report->launch.by_line)
        return;
    count_statements(report);
    count_runs_of_operations(report);
}
