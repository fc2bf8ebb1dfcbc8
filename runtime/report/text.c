// A report for a terminal: the costs of each line that has any, and then the advice.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/report/report.h"

enum { SHOWN_CHARACTERS = 60, SECTOR_BYTES = 32 };

const char *report_describe_launch(const Report *report) {
    const CountedLaunch *launch = &report->launch;
    const uint32_t *id = launch->program;
    uint64_t programs = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (programs == 1)
        return "the grid's one program";
    if (launch->is_one_program)
        return job_format(report->job, "program (%u, %u, %u) of %" PRIu64, id[0], id[1], id[2], programs);
    return job_format(report->job, "the grid's %" PRIu64 " programs", programs);
}

static void write_resources(Text *out, const Report *report) {
    const Assembled *assembled = &report->assembled;
    const Occupancy *occupancy = &report->occupancy;
    text_printf(out, "%s on %s%s%s: %d threads, %s%d registers", report->function->name,
                target_name(&report->function->target), report->entry.label ? ", " : "",
                report->entry.label ? report->entry.label : "", code_threads(report->code),
                assembled->assembler ? "" : "about ", assembled->registers);
    if (assembled->spill_bytes >= 0)
        text_printf(out, ", %d bytes of spills", assembled->spill_bytes);
    text_printf(out, ", %d bytes of shared memory\n", report->function->shared_bytes);
    text_printf(out, "occupancy: %d program%s on a multiprocessor, %d of its %d warps; limited by %s\n",
                occupancy->programs, occupancy->programs == 1 ? "" : "s", occupancy->warps, occupancy->most_warps,
                occupancy->limit);
}

static void write_count(Text *out, int width, uint64_t count) {
    text_printf(out, " %*s", width, count ? job_format(out->job, "%" PRIu64, count) : ".");
}

static void write_costs(Text *out, const char *label, const Costs *costs) {
    const SimCounts *counts = &costs->counts;
    uint64_t sectors = sectors_of(counts);
    double used = sectors ? 100.0 * (double)counts->global_bytes / (double)(sectors * SECTOR_BYTES) : 0;
    text_printf(out, "%6s", label);
    write_count(out, 12, counts->warp_instructions - counts->tensor_core_instructions);
    write_count(out, 7, counts->tensor_core_instructions);
    write_count(out, 9, sectors);
    text_printf(out, " %4s", sectors ? job_format(out->job, "%.0f%%", round(used)) : ".");
    write_count(out, 8, counts->shared_wavefronts);
    write_count(out, 9, counts->bank_conflicts);
    write_count(out, 11, costs->conversions);
    write_count(out, 8, counts->barriers);
}

static void write_source(Text *out, const char *text) {
    text_add(out, "  ");
    int characters = 0;
    for (text += strspn(text, " \t"); *text; text++) {
        characters += (*text & 0xC0) != 0x80;
        if (characters > SHOWN_CHARACTERS) {
            text_add(out, "...");
            return;
        }
        text_add_bytes(out, (unsigned char)*text < ' ' ? " " : text, 1);
    }
}

static void write_table(Text *out, const Report *report) {
    text_printf(out, "counts for %s:\n\n", report_describe_launch(report));
    text_add(out, "  line instructions  tensor   sectors used   shared conflicts conversions barriers\n");
    int file = 0;
    for (int i = 0; i < report->lines.count; i++) {
        const SourceLine *line = report->lines.items[i];
        if (!line->costs.counts.warp_instructions)
            continue;
        if (line->file != file)
            text_printf(out, "in %s\n", line->path);
        file = line->file;
        write_costs(out, job_format(out->job, "%d", line->number), &line->costs);
        write_source(out, line->text);
        text_add(out, "\n");
    }
    write_costs(out, "all", &report->total);
    text_add(out, "\n");
}

void report_write_text(Text *out, const Report *report) {
    write_resources(out, report);
    if (report->launch.by_line)
        write_table(out, report);
    for (int i = 0; i < report->advice.count; i++) {
        text_add(out, "\n");
        diagnostic_render(out, report->advice.items[i].place, "advice", report->advice.items[i].text);
        text_add(out, "\n");
    }
}
