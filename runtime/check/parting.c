// Traces a failed check to a line. The reference interpreter says which program stored the worst element. That
// program then runs alone in the reference and in the simulator, with a probe on every variable, and the two sequences
// of tiles are compared. Probes change the generated code, so a fault of the compiler's may vanish under them; the
// store is then the first line that is known to differ.
#include "compiler/analysis/origins.h"
#include "runtime/check/check.h"
#include "runtime/devices/debug/debug.h"

// The reference's tiles past this are not kept, and so not compared.
static const size_t MOST_KEPT_BYTES = (size_t)256 << 20;

typedef struct Visit {
    const Probe *probe;
    const unsigned char *expected;
} Visit;

typedef struct Parting {
    const Output *output;
    Probes probes;
    LIST(Visit) visits; // of the reference, in order
    size_t kept_bytes;
    int compared;         // visits so far
    unsigned char *found; // the simulator's tile at the last of those
    bool is_over;
    Comparison difference; // of that tile, if it has mismatches
} Parting;

static void keep_visit(Job *job, void *data, int number, const uint64_t *elements) {
    Parting *parting = data;
    const Probe *probe = &parting->probes.items[number];
    parting->kept_bytes += probe_bytes(probe) + sizeof(Visit);
    if (parting->kept_bytes > MOST_KEPT_BYTES)
        return;
    unsigned char *bytes = job_allocate(job, probe_bytes(probe), 1);
    probe_pack(probe, elements, bytes);
    PUSH(job, parting->visits, ((Visit){probe, bytes}));
}

// A variable is held to the tolerance of the output. Integers, such as offsets, must be equal.
static void compare_visit(Job *job, void *data, int number, const uint64_t *elements) {
    Parting *parting = data;
    const Probe *probe = &parting->probes.items[number];
    parting->is_over |=
        parting->compared == parting->visits.count || parting->visits.items[parting->compared].probe != probe;
    if (parting->is_over)
        return;
    const Comparison *of_output = &parting->output->comparison;
    probe_pack(probe, elements, parting->found);
    parting->difference =
        (Comparison){.elements = elements_of_buffer(public_type_of(probe->element), probe_bytes(probe)),
                     .found = parting->found,
                     .expected = parting->visits.items[parting->compared++].expected};
    if (dtype_is_float(probe->element)) {
        parting->difference.elements.leeway = of_output->elements.leeway;
        parting->difference.given_rtol = of_output->given_rtol;
        parting->difference.given_atol = of_output->given_atol;
    }
    compare_elements(job, &parting->difference);
    parting->is_over = parting->difference.mismatches > 0;
}

static void compare_runs(Parting *parting, const uint32_t *program) {
    const Check *check = parting->output->check;
    Function *function = debug_specialise(check->job, check->variant->code);
    if (function->has_layouts)
        return;
    parting->probes = probes_list(function);
    size_t largest = 1;
    for (const Probe *probe = parting->probes.items; probe < parting->probes.items + parting->probes.count; probe++) {
        largest = probe_bytes(probe) > largest ? probe_bytes(probe) : largest;
        if (dtype_is_pointer(probe->element))
            ir_unlink(probe->op);
    }
    parting->found = job_allocate(check->job, largest, 1);

    replica_reset(check);
    tilec_launch_options options = replica_options(check);
    CpuLaunch launch = check_describe(check, replica_arguments(check), &options, NULL);
    launch.only_program = check->variant->code->binary.is_cooperative ? NULL : program;
    Observer observer = {{program[0], program[1], program[2]}, keep_visit, parting};
    observe_in_reference(function, &launch, &observer);
    observer.see = compare_visit;
    observe_in_simulator(function, &parting->probes, &launch, &observer);
}

static const char *describe_parting(const Parting *parting, const Probe *probe) {
    Job *job = parting->output->check->job;
    const Comparison *difference = &parting->difference;
    size_t index = difference->first[0];
    int times = 0;
    for (int i = 0; i < parting->compared; i++)
        times += parting->visits.items[i].probe == probe;
    Text text = {.job = job};
    text_printf(&text, "the simulator and the reference first part here: `%s`%s is %s, and the reference has %s",
                probe->variable, reference_element_place(job, &probe->shape, index),
                element_text(job, difference->elements, difference->found, index),
                element_text(job, difference->elements, difference->expected, index));
    if (times > 1)
        text_printf(&text, ", in run %d of this line", times);
    return text_string(&text);
}

static Writer find_writer(const Output *output, size_t index) {
    const Check *check = output->check;
    size_t offset = output->offset + index * (size_t)output->comparison.elements.bytes;
    Writer writer = {.byte = output->extent->work + offset};
    replica_reset(check);
    check_run_reference(check, 0, (Probing){.writer = &writer});
    return writer;
}

static void add_note(Text *out, const Place *place, const char *message, const uint32_t *id) {
    text_add(out, "\n");
    diagnostic_render(out, place, "note",
                      job_format(out->job, "%s, in program (%u, %u, %u)", message, id[0], id[1], id[2]));
}

typedef struct Search {
    Parting *parting;
    const uint32_t *program;
} Search;

static void search(Job *job, void *data) {
    (void)job;
    const Search *self = data;
    compare_runs(self->parting, self->program);
}

void trace_mismatch(Text *out, const Output *output, size_t index, const char *element) {
    Job *job = out->job;
    Writer writer = find_writer(output, index);
    Parting parting = {.output = output};
    // The verdict stands even if the kernel does not compile with its probes.
    if (job_run(job, search, &(Search){&parting, writer.program}) == STATUS_CANCELLED)
        job_fail_again(job);
    if (parting.difference.mismatches) {
        const Probe *probe = parting.visits.items[parting.compared - 1].probe;
        add_note(out, probe->place, describe_parting(&parting, probe), writer.program);
    } else if (writer.op) {
        add_note(out, writer.op->place,
                 job_format(job, "no variable differs between the simulator and the reference before this line %s %s",
                            writer.is_masked ? "leaves out" : "stores", element),
                 writer.program);
    }
}

// The first store or atomic whose pointers may come from the parameter.
static const Op *find_store(const Check *check, int parameter) {
    Function *function = check->function;
    const Origins *origins = find_origins(function, ir_find_uses(function));
    Origins own = origins[function->body.arguments.items[parameter]->id];
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if ((op->code == OP_STORE || op->code == OP_ATOMIC) && origins[op->operands[ACCESS_POINTERS]->id] & own)
            return op;
    return NULL;
}

void trace_unwritten(Text *out, const Output *output, const char *element) {
    Writer writer = find_writer(output, output->first_unwritten);
    if (writer.op) {
        add_note(out, writer.op->place, job_format(out->job, "this mask leaves out %s", element), writer.program);
        return;
    }
    int parameter = output->region->parameter - 1;
    const Op *store = parameter >= 0 ? find_store(output->check, parameter) : NULL;
    if (!store)
        return;
    text_add(out, "\n");
    diagnostic_render(out, store->place, "note",
                      job_format(out->job, "these addresses never reach %s, in any program of the grid", element));
}
