// A report as the JSON that the page's script reads. Source lines are named by their positions in `lines`.
#include <string.h>

#include "compiler/ir/text.h"
#include "runtime/report/report.h"

// Many rows share a chain of calls, and many tiles a layout, so each is written once and named by its position.
typedef struct Pool {
    json_t *items;
    Table positions;
} Pool;

typedef struct Writer {
    const Report *report;
    Job *job;
    Pool chains, layouts;
    json_t *tiles;
    int *tile_of; // by operation id: one more than the position of its last tile
} Writer;

static json_int_t intern(Job *job, Pool *pool, json_t *item) {
    const char *key = json_dumps(item, JSON_COMPACT);
    void **slot = table_slot(job, &pool->positions, key, strlen(key));
    if (!*slot) {
        *slot = json_integer((json_int_t)json_array_size(pool->items));
        json_array_append(pool->items, item);
    }
    return json_integer_value(*slot);
}

json_t *report_line_data(const Report *report, const Place *place) {
    const SourceLine *line = report_line_at(report, place);
    return json_integer(line ? line->index : -1);
}

// A place's line, and then those of the calls that led there.
static json_int_t chain_of(Writer *writer, const Place *place) {
    json_t *chain = json_array();
    for (place = place_in_user_code(place); place; place = place_in_user_code(place->caller))
        json_array_append(chain, report_line_data(writer->report, place));
    return intern(writer->job, &writer->chains, chain);
}

static json_t *costs_data(const Costs *costs) {
    const SimCounts *counts = &costs->counts;
    const struct {
        const char *name;
        uint64_t count;
    } members[] = {
        {"instructions", counts->warp_instructions - counts->tensor_core_instructions},
        {"tensor", counts->tensor_core_instructions},
        {"sectors", sectors_of(counts)},
        {"bytes", counts->global_bytes},
        {"wavefronts", counts->shared_wavefronts},
        {"conflicts", counts->bank_conflicts},
        {"conversions", costs->conversions},
        {"barriers", counts->barriers},
    };
    json_t *object = json_object();
    for (int i = 0; i < COUNT_OF(members); i++)
        if (members[i].count)
            json_object_set(object, members[i].name, json_integer((json_int_t)members[i].count));
    return object;
}

static json_t *lines_data(const Report *report) {
    json_t *lines = json_array();
    for (int i = 0; i < report->lines.count; i++) {
        const SourceLine *line = report->lines.items[i];
        json_array_append(lines, json_pack("{so si so so}", "path", json_text(line->path), "number", line->number,
                                           "text", json_text(line->text), "costs", costs_data(&line->costs)));
    }
    return lines;
}

// The columns are those of layouts/linear.h.
static json_t *layout_data(Job *job, const Type *type) {
    const Layout *layout = &type->layout;
    json_t *shape = json_array(), *columns = json_array();
    for (int axis = 0; axis < type->shape.rank; axis++)
        json_array_append(shape, json_integer(shape_extent(&type->shape, axis)));
    for (int i = 0; i < layout->register_bits + layout->lane_bits + layout->warp_bits; i++)
        json_array_append(columns, json_integer(layout->columns[i]));
    Text encoding = {.job = job};
    encoding_print(&encoding, &type->encoding);
    return json_pack("{ss ss so so si si sb}", "type", ir_type_name(job, type), "encoding", text_string(&encoding),
                     "shape", shape, "columns", columns, "registerBits", layout->register_bits, "elementBytes",
                     dtype_bytes(type->element), "isBuffer", type_is_buffer(type));
}

static void add_tile(Writer *writer, const Op *op, const Type *type) {
    if (type_is_scalar(type))
        return;
    json_int_t layout = intern(writer->job, &writer->layouts, layout_data(writer->job, type));
    json_array_append(writer->tiles, json_pack("{ss sI sI}", "op", OP_INFO[op->code].name, "chain",
                                               chain_of(writer, op->place), "layout", layout));
    writer->tile_of[op->id] = (int)json_array_size(writer->tiles);
}

// An operation with no result, such as a store, is shown by the tiles that it takes.
static void add_tiles(Writer *writer) {
    const Block *body = &writer->report->function->body;
    for (const Op *op = body->first; op; op = ir_walk_next(body, op)) {
        for (int i = 0; i < op->result_count; i++)
            add_tile(writer, op, op->results[i]->type);
        for (int i = 0; !op->result_count && op->code != OP_YIELD && i < op->operand_count; i++)
            add_tile(writer, op, op->operands[i]->type);
    }
}

// Each row is [text, chain, tile or -1, executions].
static json_t *listing_data(Writer *writer, const char *name, const Listing *listing) {
    json_t *rows = json_array();
    for (const Row *row = listing->items; row < listing->items + listing->count; row++) {
        int tile = row->op ? writer->tile_of[row->op->id] - 1 : -1;
        json_array_append(rows, json_pack("[o I i I]", json_text(row->text), chain_of(writer, row->place), tile,
                                          (json_int_t)row->executions));
    }
    return json_pack("{ss so}", "name", name, "rows", rows);
}

static json_t *stages_data(Writer *writer) {
    const Report *report = writer->report;
    json_t *stages = json_array(), *sass = listing_data(writer, "SASS", &report->sass);
    if (report->why_no_sass)
        json_object_set(sass, "whyEmpty", json_text(report->why_no_sass));
    if (report->tile_ir.count)
        json_array_append(stages, listing_data(writer, "Tile IR", &report->tile_ir));
    json_array_append(stages, listing_data(writer, "Layout IR", &report->layout_ir));
    json_array_append(stages, listing_data(writer, "PTX", &report->ptx));
    json_array_append(stages, sass);
    return stages;
}

static json_t *advice_data(const Report *report) {
    json_t *all = json_array();
    for (const Advice *advice = report->advice.items; advice < report->advice.items + report->advice.count; advice++)
        json_array_append(all, json_pack("{so so}", "line", report_line_data(report, advice->place), "text",
                                         json_text(advice->text)));
    return all;
}

static json_t *resources_data(const Report *report) {
    const Target *target = &report->function->target;
    const Occupancy *occupancy = &report->occupancy;
    return json_pack("{ss si si si si sb si si si s{si si si ss}}", "architecture", target_name(target), "warps",
                     target->num_warps, "stages", target->num_stages, "threads", code_threads(report->code),
                     "registers", report->assembled.registers, "isAssembled", report->assembled.assembler != NULL,
                     "spillBytes", report->assembled.spill_bytes, "sharedBytes", report->function->shared_bytes,
                     "sharedLimit", target_shared_limit(target), "occupancy", "programs", occupancy->programs, "warps",
                     occupancy->warps, "mostWarps", occupancy->most_warps, "limit", occupancy->limit);
}

static json_t *timing_data(const tilec_report_timing *timing) {
    if (!timing)
        return json_null();
    return json_pack("{so sf sf sf sf sf}", "device", json_text(timing->device ? timing->device : "the GPU"), "ms",
                     timing->ms, "flops", timing->flops, "bytes", timing->bytes, "peakFlops", timing->flops_per_second,
                     "peakBytes", timing->bytes_per_second);
}

json_t *report_data(const Report *report) {
    Job *job = report->job;
    Writer writer = {report,
                     job,
                     {.items = json_array()},
                     {.items = json_array()},
                     json_array(),
                     NEW_ARRAY(job, int, report->function->op_count)};
    add_tiles(&writer);
    json_t *data = resources_data(report);
    json_object_set(data, "name", json_text(report->function->name));
    json_object_set(data, "label", json_text(report->entry.label ? report->entry.label : ""));
    json_object_set(data, "counted",
                    report->launch.by_line ? json_string(report_describe_launch(report)) : json_null());
    const uint32_t *grid = report->launch.grid;
    json_object_set(data, "scale", json_real(report->launch.is_one_program ? (double)grid[0] * grid[1] * grid[2] : 1));
    json_object_set(data, "total", costs_data(&report->total));
    json_object_set(data, "lines", lines_data(report));
    json_object_set(data, "listings", stages_data(&writer));
    json_object_set(data, "chains", writer.chains.items);
    json_object_set(data, "layouts", writer.layouts.items);
    json_object_set(data, "tiles", writer.tiles);
    json_object_set(data, "advice", advice_data(report));
    json_object_set(data, "loops", report_loops_data(report));
    json_object_set(data, "leases", report_leases_data(report));
    json_object_set(data, "timing", timing_data(report->entry.timing));
    return data;
}
