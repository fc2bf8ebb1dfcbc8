#include "runtime/bundle/images.h"

#include <string.h>

#include "runtime/bundle/spelling.h"
#include "runtime/devices/driver_terms.h"

enum { CUBIN_BYTES_A_LINE = 64 };

// The members of an image after its bytes.
static const char *spell_shape(Job *job, const Case *c) {
    const Target *target = case_target(c);
    GpuShape shape = code_gpu_shape(c->variant->code, &c->binary);
    return job_format(job, "%d, %d, %d, %d, %d, %d, %d, %d, %d, %d", target->sm,
                      target_architecture(target)->is_specific, shape.threads, shape.shared_bytes,
                      shape.least_registers, shape.is_cooperative, shape.is_dependent, c->binary.plan.is_persistent,
                      c->binary.plan.is_paired, c->binary.plan.max_programs);
}

int image_number(Images *images, const Case *c) {
    Job *job = images->bundle->job;
    Digest digest = digest_of(c->binary.ptx.data, c->binary.ptx.size);
    const char *key = job_format(job, "%s %s", digest_text(&digest).digits, spell_shape(job, c));
    void **slot = table_slot(job, &images->numbers, key, strlen(key));
    if (!*slot) {
        *slot = job_copy(job, &images->firsts.count, sizeof(int));
        PUSH(job, images->firsts, c);
    }
    return *(int *)*slot;
}

static void add_ptx(Text *out, Bytes ptx) {
    for (const char *line = ptx.data; *line;) {
        size_t length = strcspn(line, "\n");
        text_add(out, "\n    \"");
        c_add_escaped(out, line, length);
        text_add(out, "\\n\"");
        line += length + (line[length] == '\n');
    }
    text_add(out, ";\n");
}

// Compilers read a string far more quickly than a list of numbers.
static void add_cubin(Text *out, Bytes cubin) {
    for (size_t at = 0; at < cubin.size; at += CUBIN_BYTES_A_LINE) {
        text_add(out, "\n    \"");
        c_add_escaped(out, cubin.data + at,
                      cubin.size - at < CUBIN_BYTES_A_LINE ? cubin.size - at : CUBIN_BYTES_A_LINE);
        text_add(out, "\"");
    }
    text_add(out, ";\n");
}

static void add_bytes(Text *out, const Images *images) {
    const char *prefix = images->bundle->prefix;
    text_add(out, "\n// ---- The code\n\n#pragma GCC diagnostic push\n"
                  "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n");
    for (int i = 0; i < images->firsts.count; i++) {
        const Binary *binary = &images->firsts.items[i]->binary;
        text_printf(out, "\nstatic const char %s_ptx_%d[] =", prefix, i);
        add_ptx(out, binary->ptx);
        if (!binary->cubin.size)
            continue;
        text_printf(out, "\nstatic const char %s_cubin_%d[] __attribute__((aligned(16))) =", prefix, i);
        add_cubin(out, binary->cubin);
    }
    text_add(out, "\n#pragma GCC diagnostic pop\n");
}

void add_images(Text *out, const Images *images) {
    Job *job = out->job;
    const char *prefix = images->bundle->prefix;
    add_bytes(out, images);
    c_add_template(out, prefix,
                   "\nstatic const $_image *$_image_at(int index) {\n    static const $_image images[] = {\n");
    for (int i = 0; i < images->firsts.count; i++) {
        const Case *c = images->firsts.items[i];
        const char *cubin = c->binary.cubin.size ? job_format(job, "%s_cubin_%d", prefix, i) : "0";
        text_printf(out, "        {\"%s\", %s, %s_ptx_%d, %s},\n", c_escaped(job, c->binary.symbol), cubin, prefix, i,
                    spell_shape(job, c));
    }
    text_printf(out, "    };\n    return index < %d ? &images[index] : 0;\n}\n", images->firsts.count);
}
