// A variant's IR between the passes, which are run again to show it.
#include <string.h>

#include "compiler/ir/text.h"
#include "compiler/passes/passes.h"
#include "runtime/jit/steps.h"
#include "runtime/variant.h"

typedef struct Listing {
    const Code *code;
    const char *wanted;
    Text text;
    char **result;
} Listing;

static bool is_wanted(const Listing *listing, const char *name) {
    return strcmp(listing->wanted, "all") == 0 || strcmp(listing->wanted, name) == 0;
}

static bool runs_earlier(int index) {
    for (int i = 0; i < index; i++)
        if (strcmp(pass_name(i), pass_name(index)) == 0)
            return true;
    return false;
}

static void require_pass(Job *job, const Listing *listing) {
    Text names = {.job = job};
    for (int i = 0; pass_name(i); i++) {
        if (is_wanted(listing, pass_name(i)))
            return;
        if (!runs_earlier(i))
            text_printf(&names, "%s, ", pass_name(i));
    }
    job_fail(job, STATUS_USAGE, "there is no pass called `%s`; give one of %sor all", listing->wanted,
             text_string(&names));
}

static void add_function(void *data, const char *name, const Function *function) {
    Listing *listing = data;
    if (!is_wanted(listing, name))
        return;
    text_printf(&listing->text, "// after %s\n", name);
    ir_print(&listing->text, function);
}

static void list_passes(Job *job, void *data) {
    Listing *listing = data;
    require_pass(job, listing);
    listing->text = (Text){.job = job};
    Compile *compile = compile_start_again(job, listing->code, listing->code->settings.target, TILEC_STAGE_LLVM);
    compile->function->watcher = &(PassWatcher){add_function, listing};
    bool has_failed = job_run(job, compile_run_passes, compile) != STATUS_OK;
    size_t size = listing->text.length + 1;
    *listing->result = memcpy(heap_allocate(job, size), text_string(&listing->text), size);
    if (has_failed)
        job_fail_again(job);
    if (size == 1)
        job_fail(job, STATUS_USAGE, "layout IR is past the pass `%s`", listing->wanted);
}

tilec_error *tilec_variant_ir_after(tilec_variant *variant, const char *pass, char **text) {
    *text = NULL;
    return call_deep(list_passes, &(Listing){variant->code, pass, .result = text});
}
