// Runs each candidate once, on poisoned outputs, and keeps the largest camp of those whose results agree.
#include <string.h>

#include "runtime/tuning/tuning.h"
#include "support/agreement.h"

// Each camp holds a copy of the results, so a candidate that agrees with none of this many stands alone.
enum { MAX_CAMPS = 8 };

typedef struct Given {
    const char *name;
    const tilec_arg *buffer;
    unsigned accesses;
    bool is_scratch;
} Given;

typedef LIST(Given) GivenList;

typedef struct Camp {
    const Trial *founder;
    void **results; // for each output
    int size;
} Camp;

typedef struct Vote {
    Tuning *tuning;
    GivenList outputs;
    Camp *camps; // room for MAX_CAMPS
    int camp_count;
    bool uses_tensor_cores;
    void **results;                     // of the latest run
    const char *(*dissents)[MAX_CAMPS]; // for each trial, how it differs from each camp that it was compared with
    int *camp_of;                       // for each trial, or -1
} Vote;

static void add_buffers(Job *job, GivenList *list, Given given, const tilec_arg *arg) {
    given.buffer = arg;
    if (arg->kind == TILEC_ARG_BUFFER)
        PUSH(job, *list, given);
    for (size_t i = 0; arg->kind == TILEC_ARG_TUPLE && i < arg->size; i++)
        add_buffers(job, list, given, &arg->as.members[i]);
}

// One candidate may add to a buffer that the others only store to, so their accesses are taken together.
static GivenList list_buffers(Tuning *tuning) {
    Job *job = tuning->job;
    const tilec_kernel *kernel = tuning->kernel;
    unsigned *all = NEW_ARRAY(job, unsigned, kernel->parameter_count);
    unsigned *own = NEW_ARRAY(job, unsigned, kernel->parameter_count);
    for (int t = 0; t < tuning->trials.count; t++) {
        if (!trial_is_sound(&tuning->trials.items[t]))
            continue;
        bench_require(job, &tuning->bench, tilec_variant_accesses(tuning->trials.items[t].variant, own));
        for (int i = 0; i < kernel->parameter_count; i++)
            all[i] |= own[i];
    }
    GivenList buffers = {0};
    for (int i = 0; i < tuning->request.arg_count; i++) {
        Given given = {.name = kernel->parameters[i].name, .accesses = all[i]};
        for (int k = 0; k < tuning->options.scratch_count; k++)
            given.is_scratch |= strcmp(tuning->options.scratch[k], given.name) == 0;
        add_buffers(job, &buffers, given, &tuning->request.args[i]);
    }
    return buffers;
}

// A buffer with no size may reach any address after its own.
static bool overlap(const tilec_arg *a, const tilec_arg *b) {
    const tilec_arg *low = (uintptr_t)a->as.address <= (uintptr_t)b->as.address ? a : b, *high = low == a ? b : a;
    return !low->size || (uintptr_t)high->as.address - (uintptr_t)low->as.address < low->size;
}

static GivenList save_outputs(Tuning *tuning) {
    GivenList buffers = list_buffers(tuning), outputs = {0};
    for (const Given *given = buffers.items; given < buffers.items + buffers.count; given++) {
        if (!(given->accesses & TILEC_MAY_WRITE) || !given->buffer->as.address)
            continue;
        if (!given->buffer->size)
            job_fail(tuning->job, STATUS_USAGE, "tuning needs the size of `%s`, to put its content back", given->name);
        bool is_read = false;
        for (const Given *other = buffers.items; other < buffers.items + buffers.count; other++)
            is_read |= other->accesses & TILEC_MAY_READ && overlap(given->buffer, other->buffer);
        bench_save(tuning->job, &tuning->bench, given->buffer, is_read);
        if (!given->is_scratch)
            PUSH(tuning->job, outputs, *given);
    }
    return outputs;
}

static bool has_matrix_instructions(const char *ptx) {
    return strstr(ptx, "mma.sync") || strstr(ptx, "wgmma.mma_async");
}

static Elements elements_of(const Vote *vote, const tilec_arg *buffer) {
    const FloatFormat formats[] = {
        FLOAT_E4M3, FLOAT_E5M2, FLOAT_FP16, FLOAT_BF16, vote->uses_tensor_cores ? FLOAT_TF32 : FLOAT_FP32, FLOAT_FP64};
    int bytes = tilec_type_bytes(buffer->type);
    bool is_float = buffer->type >= TILEC_FP8E4NV && buffer->type <= TILEC_FP64;
    return (Elements){is_float, formats[is_float ? buffer->type - TILEC_FP8E4NV : 0], bytes,
                      buffer->size / (size_t)bytes,
                      .leeway = vote->uses_tensor_cores ? leeway_of_format(FLOAT_TF32) : 0};
}

static void read_results(Vote *vote) {
    Job *job = vote->tuning->job;
    Bench *bench = &vote->tuning->bench;
    if (!vote->results)
        vote->results = NEW_ARRAY(job, void *, vote->outputs.count);
    for (int i = 0; i < vote->outputs.count; i++) {
        const tilec_arg *buffer = vote->outputs.items[i].buffer;
        if (!vote->results[i])
            vote->results[i] = job_allocate(job, buffer->size, 1);
        bench_require(job, bench, tilec_buffer_read(bench->device, buffer->as.address, vote->results[i], buffer->size));
    }
}

static const char *dissent_from(const Vote *vote, const Camp *camp) {
    Job *job = vote->tuning->job;
    for (int i = 0; i < vote->outputs.count; i++) {
        const Given *output = &vote->outputs.items[i];
        const char *how = find_disagreement(job, elements_of(vote, output->buffer), vote->results[i], camp->results[i],
                                            vote->tuning->options.tolerance);
        if (how)
            return job_format(job, "in `%s`, %s", output->name, how);
    }
    return NULL;
}

static int find_camp(Vote *vote, const Trial *trial) {
    read_results(vote);
    for (int i = 0; i < vote->camp_count; i++)
        if (!(vote->dissents[trial->result.index][i] = dissent_from(vote, &vote->camps[i])))
            return i;
    if (vote->camp_count == MAX_CAMPS)
        return -1;
    vote->camps[vote->camp_count] = (Camp){trial, vote->results, 0};
    vote->results = NULL;
    return vote->camp_count++;
}

static int largest_camp(const Vote *vote) {
    int largest = 0;
    for (int i = 1; i < vote->camp_count; i++)
        largest = vote->camps[i].size > vote->camps[largest].size ? i : largest;
    for (int i = largest + 1; i < vote->camp_count; i++) {
        const tilec_trial *rival = &vote->camps[i].founder->result;
        if (vote->camps[i].size == vote->camps[largest].size)
            job_fail(vote->tuning->job, STATUS_INVALID,
                     "the candidates of `%s` disagree, and no result has a majority: %s\nnote: that is under %s, "
                     "against %s\nnote: a buffer that may differ must be named as scratch",
                     vote->tuning->kernel->name, vote->dissents[rival->index][largest], rival->description,
                     vote->camps[largest].founder->result.description);
    }
    return largest;
}

void reject_dissenters(Tuning *tuning) {
    Job *job = tuning->job;
    int count = tuning->trials.count;
    Vote vote = {.tuning = tuning, .outputs = save_outputs(tuning), .camp_of = NEW_ARRAY(job, int, count)};
    vote.camps = NEW_ARRAY(job, Camp, MAX_CAMPS);
    vote.dissents = job_allocate(job, (size_t)count, sizeof *vote.dissents);
    for (const Trial *trial = tuning->trials.items; trial < tuning->trials.items + count; trial++)
        vote.uses_tensor_cores |= trial->variant && has_matrix_instructions(trial->variant->code->binary.ptx.data);
    for (int i = 0; i < count; i++) {
        Trial *trial = &tuning->trials.items[i];
        tilec_error *error =
            trial_is_sound(trial) ? bench_run_poisoned(job, &tuning->bench, trial_subject(trial)) : NULL;
        if (error)
            trial_fail(tuning, trial, error);
        vote.camp_of[i] = trial_is_sound(trial) ? find_camp(&vote, trial) : -1;
        if (vote.camp_of[i] >= 0)
            vote.camps[vote.camp_of[i]].size++;
    }
    int winner = largest_camp(&vote);
    for (int i = 0; i < count; i++) {
        tilec_trial *result = &tuning->trials.items[i].result;
        if (!trial_is_sound(&tuning->trials.items[i]) || vote.camp_of[i] == winner)
            continue;
        // A camp that was founded earlier was never compared with the winner, but the winner was with it.
        const char *own = vote.dissents[i][winner];
        int founder = vote.camps[winner].founder->result.index;
        *result = (tilec_trial){i, result->description, .outcome = TILEC_TRIAL_REJECTED};
        result->reason =
            own ? job_format(job, "it disagrees with the rest: %s", own)
                : job_format(job, "the rest disagree with it: %s", vote.dissents[founder][vote.camp_of[i]]);
    }
}
