#include "runtime/devices/debug/dumps.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/analysis/origins.h"
#include "compiler/ir/evaluate.h"
#include "runtime/arguments/types.h"
#include "support/suggestion.h"

// A name is [FUNCTION.]VARIABLE[:LINE].
typedef struct Dump {
    const char *name, *function, *variable;
    long line;          // 0 for any
    const Probe *last;  // null until the program has assigned it
    uint64_t *elements; // with room for the largest of its probes
} Dump;

struct Dumps {
    Job *job;
    const tilec_launch_options *options;
    const Probes *probes;
    Dump *items;
    int *bases; // by probe: the one parameter that its pointers come from, or -1
};

static Dump read_name(Job *job, const char *name) {
    Dump dump = {.name = name};
    const char *dot = strchr(name, '.'), *start = dot ? dot + 1 : name, *colon = strchrnul(start, ':');
    char *end = NULL;
    dump.function = dot ? job_copy(job, name, (size_t)(dot - name)) : NULL;
    dump.variable = job_copy(job, start, (size_t)(colon - start));
    dump.line = *colon ? strtol(colon + 1, &end, 10) : 0;
    if (*colon && (*end || dump.line <= 0))
        job_fail(job, STATUS_USAGE, "cannot dump '%s': write [FUNCTION.]VARIABLE[:LINE]", name);
    return dump;
}

static bool means(const Dump *dump, const Probe *probe) {
    return strcmp(dump->variable, probe->variable) == 0 && (!dump->line || dump->line == probe->place->line) &&
           (!dump->function || strcmp(dump->function, probe->function) == 0);
}

// Zero if it means no probe.
static int most_elements(const Dump *dump, const Probes *probes) {
    int most = 0;
    for (int i = 0; i < probes->count; i++)
        if (means(dump, &probes->items[i]))
            most = max_int(most, shape_elements(&probes->items[i].shape));
    return most;
}

static _Noreturn void fail_for_name(const Function *function, const Probes *probes, const Dump *dump) {
    Job *job = function->job;
    Suggestion suggestion = {.misspelt = dump->variable};
    for (const Probe *probe = probes->items; probe < probes->items + probes->count; probe++) {
        if (strcmp(probe->variable, dump->variable) == 0)
            job_fail(job, STATUS_USAGE, "cannot dump '%s': `%s` is not assigned there; one that is would be %s.%s:%d",
                     dump->name, dump->variable, probe->function, probe->variable, probe->place->line);
        suggestion_consider(&suggestion, probe->variable);
    }
    job_fail(job, STATUS_USAGE, "cannot dump '%s': `%s` has no variable of that name that holds a run-time value%s",
             dump->name, function->name, suggestion_text(job, &suggestion));
}

// The kernel's own variable comes before those of the functions that it calls.
static Dump resolve(const Function *function, const Probes *probes, const char *name) {
    Dump dump = read_name(function->job, name), own = dump;
    own.function = function->name;
    if (!dump.function && most_elements(&own, probes))
        dump = own;
    if (!most_elements(&dump, probes))
        fail_for_name(function, probes, &dump);
    dump.elements = NEW_ARRAY(function->job, uint64_t, most_elements(&dump, probes));
    return dump;
}

static int *find_bases(Function *function, const Probes *probes) {
    const Origins *origins = find_origins(function, ir_find_uses(function));
    const ValueList *parameters = &function->body.arguments;
    int *bases = NEW_ARRAY(function->job, int, probes->count);
    for (int i = 0; i < probes->count; i++) {
        Origins from = origins[probes->items[i].op->operands[0]->id];
        int matches = 0;
        for (int k = 0; k < parameters->count; k++)
            if (from & origins[parameters->items[k]->id])
                bases[i] = matches++ ? -1 : k;
        if (!matches || !dtype_is_pointer(probes->items[i].element))
            bases[i] = -1;
    }
    return bases;
}

Dumps *dumps_prepare(Function *function, const Probes *probes, const tilec_launch_options *options) {
    Job *job = function->job;
    Dumps *dumps = NEW(job, Dumps);
    *dumps = (Dumps){job, options, probes, NEW_ARRAY(job, Dump, options->dumped_count), find_bases(function, probes)};
    for (int i = 0; i < options->dumped_count; i++)
        dumps->items[i] = resolve(function, probes, options->dumped[i]);
    for (const Probe *probe = probes->items; probe < probes->items + probes->count; probe++) {
        bool is_wanted = false;
        for (int i = 0; i < options->dumped_count; i++)
            is_wanted |= means(&dumps->items[i], probe);
        if (!is_wanted)
            ir_unlink(probe->op);
    }
    return dumps;
}

static void keep_value(Job *job, void *data, int number, const uint64_t *elements) {
    (void)job;
    const Dumps *dumps = data;
    const Probe *probe = &dumps->probes->items[number];
    for (Dump *dump = dumps->items; dump < dumps->items + dumps->options->dumped_count; dump++) {
        if (!means(dump, probe))
            continue;
        dump->last = probe;
        memcpy(dump->elements, elements, (size_t)shape_elements(&probe->shape) * sizeof *elements);
    }
}

Observer dumps_observer(Dumps *dumps, const CpuLaunch *launch) {
    Observer observer = {.see = keep_value, .data = dumps};
    if (launch->only_program)
        memcpy(observer.program, launch->only_program, sizeof observer.program);
    return observer;
}

// An address differs from run to run, while an offset is what the kernel's author wrote.
static void count_from_parameter(const Dump *dump, const CpuLaunch *launch, int parameter) {
    uint64_t base = 0;
    memcpy(&base, launch->parameters[parameter], sizeof base);
    int64_t size = dtype_bytes(dtype_pointee(dump->last->element));
    for (int i = 0; i < shape_elements(&dump->last->shape); i++)
        dump->elements[i] = (uint64_t)((int64_t)(dump->elements[i] - base) / size);
}

// NumPy has no type for some floats, and fp32 holds them exactly.
static DType make_plain(const Dump *dump) {
    DType element = dump->last->element;
    if (dtype_is_pointer(element))
        return DTYPE_I64;
    if (element != DTYPE_BF16 && !dtype_is_fp8(element))
        return element;
    for (int i = 0; i < shape_elements(&dump->last->shape); i++)
        dump->elements[i] = float_bits(DTYPE_FP32, float_value(element, dump->elements[i]));
    return DTYPE_FP32;
}

static void deliver(const Dumps *dumps, const Dump *dump, const CpuLaunch *launch, const uint32_t *program) {
    int base = dumps->bases[dump->last - dumps->probes->items];
    if (base >= 0)
        count_from_parameter(dump, launch, base);
    Probe *probe = job_copy(dumps->job, dump->last, sizeof *probe);
    probe->element = make_plain(dump);
    unsigned char *bytes = job_allocate(dumps->job, probe_bytes(probe), 1);
    probe_pack(probe, dump->elements, bytes);
    int64_t shape[MAX_RANK] = {0};
    for (int axis = 0; axis < probe->shape.rank; axis++)
        shape[axis] = shape_extent(&probe->shape, axis);
    tilec_dump value = {.name = dump->name,
                        .type = public_type_of(probe->element),
                        .rank = probe->shape.rank,
                        .shape = shape,
                        .elements = bytes,
                        .bytes = probe_bytes(probe),
                        .program = {program[0], program[1], program[2]},
                        .path = probe->place->file->path,
                        .line = probe->place->line};
    dumps->options->dump(dumps->options->host, &value);
}

void dumps_deliver(const Dumps *dumps, const CpuLaunch *launch, const Observer *observer, bool has_finished) {
    const Dump *end = dumps->items + dumps->options->dumped_count;
    const uint32_t *id = observer->program;
    for (const Dump *dump = dumps->items; dump < end; dump++)
        if (dump->last)
            deliver(dumps, dump, launch, id);
    for (const Dump *dump = dumps->items; has_finished && dump < end; dump++)
        if (!dump->last)
            job_fail(dumps->job, STATUS_INVALID, "cannot dump '%s': program (%u, %u, %u) never assigns it", dump->name,
                     id[0], id[1], id[2]);
}
