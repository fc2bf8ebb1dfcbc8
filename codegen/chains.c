// A hash such as Philox keeps four words for each element through a hundred operations, and leaves one. ptxas stays
// near the order that it is given. If that is operation by operation, it holds the words of all of a thread's elements
// at once, which costs resident programs. So a *chain* of such operations is emitted for one pair after another:
//
//     h = mulhi x, c              h[0:2], y[0:2], z[0:2],
//     y = xor h, k        as      h[2:4], y[2:4], z[2:4], ...
//     z = mulhi y, c
//
// A chain starts at the high half of a product. It ends before an operation that needs a whole tile of it.
#include "codegen/chains.h"

#include "codegen/demand.h"
#include "codegen/elementwise.h"
#include "codegen/line_info.h"
#include "codegen/operations.h"
#include "codegen/state.h"

// Two, since some instructions take pairs.
enum { PIECE = 2 };

// Whether it computes each of a thread's elements by itself.
static bool can_be_link(const Emitter *e, const Op *op) {
    if (!(OP_INFO[op->code].traits & ELEMENTWISE) || !op->operand_count || !type_is_tile(op->results[0]->type))
        return false;
    const Value *result = op->results[0];
    const Layout *layout = &result->type->layout;
    return layout_registers(layout) > PIECE &&
           demanded_registers(e, result) == (uint32_t)layout_registers(layout) - 1 &&
           !(derived_index_bits(e, result) & layout_register_mask(layout));
}

bool starts_chain(const Emitter *e, const Op *op) {
    return op->code == OP_MULHI && can_be_link(e, op);
}

static bool reads_a_link(const Table *links, const Op *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (table_get(links, &op->operands[i]->id, sizeof op->operands[i]->id))
            return true;
    return false;
}

static void emit_links(Emitter *e, const Layout *layout, const Op *const *links, int count) {
    for (uint32_t r = 0; r < (uint32_t)layout_registers(layout); r += PIECE)
        for (int i = 0; i < count; i++) {
            line_info_move_to(e, links[i]->place);
            emit_some_elements(e, links[i], (uint32_t[]){r, r + 1}, PIECE);
        }
}

const Op *emit_chain(Emitter *e, const Op *first) {
    const Layout *layout = &first->results[0]->type->layout;
    LIST(const Op *) links = {0};
    Table results = {0};
    const Op *last = first;
    for (const Op *op = first; op && is_computed_on_demand(op); last = op, op = op->next) {
        if (can_be_link(e, op) && layout_equal(&op->results[0]->type->layout, layout)) {
            PUSH(e->job, links, op);
            *table_slot(e->job, &results, &op->results[0]->id, sizeof op->results[0]->id) =
                emit_define(e, op->results[0]);
        } else if (reads_a_link(&results, op)) {
            break;
        } else {
            line_info_move_to(e, op->place);
            emit_on_demand(e, op);
        }
    }
    emit_links(e, layout, links.items, links.count);
    return last;
}
