#include "runtime/jit/disk_key.h"

#include "codegen/codegen.h"
#include "compiler/ir/verify.h"

static void hash_place(Hasher *hasher, const Place *place) {
    place = place_in_user_code(place);
    if (place) {
        const int position[] = {place->line, place->column};
        hasher_add_string(hasher, place->file->path);
        hasher_add_string(hasher, place->function);
        hasher_add(hasher, position, sizeof position);
    }
}

// Printed IR stands for everything that the front end resolved. It lacks places, which reach the PTX only as line
// info and in an assertion's message; so moving a file or editing a comment otherwise keeps its entries.
Digest disk_key(const Compile *compile, Bytes ir, Maker maker) {
    const Function *function = compile->function;
    Hasher hasher;
    hasher_start(&hasher);
    hasher_add_string(&hasher, tilec_build_id());
    hasher_add_string(&hasher, codegen_llvm_version());
    Target target = function->target;
    target.ptx_version = maker.ptx_version;
    hasher_add(&hasher, &target, sizeof target);
    hasher_add(&hasher, &compile->has_line_info, sizeof compile->has_line_info);
    if (maker.assembler)
        hasher_add_string(&hasher, maker.assembler);
    hasher_add(&hasher, ir.data, ir.size);
    if (compile->has_line_info)
        hash_place(&hasher, function->place);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (compile->has_line_info || op->code == OP_ASSERT)
            hash_place(&hasher, op->place);
    return hasher_digest(&hasher);
}

// A checksum shows damage, but the launcher indexes its own arrays by the plan, and so takes none on trust.
bool disk_find(const Compile *compile, const Digest *key, Binary *binary) {
    Binary found;
    if (!disk_cache_get(compile->job, &compile->context->disk, key, &found) ||
        !launch_plan_is_sound(&found.plan, compile->function->parameters.count))
        return false;
    *binary = found;
    return true;
}
