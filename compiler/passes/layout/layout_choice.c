#include "compiler/passes/layout/layout_choice.h"

#include "compiler/passes/layout/costs.h"
#include "compiler/passes/layout/search.h"

LayoutChoice *choose_layouts(Function *function) {
    LayoutChoice *choice = NEW(function->job, LayoutChoice);
    choice->graph = build_layout_graph(function);
    give_first_layouts(choice->graph);
    improve_layouts(choice->graph);
    return choice;
}

const Type *type_in(LayoutChoice *choice, Choice layout, const Type *bare) {
    Function *function = choice->graph->function;
    struct {
        Placement placement;
        const Type *bare;
    } key = {layout.placement, bare};
    void **slot = table_slot(function->job, &choice->types, &key, sizeof key);
    if (!*slot) {
        Layout matrix = placement_layout(layout.placement);
        Encoding encoding = encoding_describe(&matrix, &bare->shape, &layout.origin->encoding);
        *slot = (void *)ir_tile_type(function, bare->element, &bare->shape, &encoding);
    }
    return *slot;
}

bool is_recomputed(const LayoutChoice *choice, const Value *value) {
    const Port *maker = tile_of(choice->graph, value)->maker;
    return type_is_tile(value->type) && (!maker || maker->node->is_recomputed);
}

const Type *made_type(LayoutChoice *choice, const Value *value) {
    const Port *maker = tile_of(choice->graph, value)->maker;
    if (!maker)
        return value->type;
    // The encoding of a dot's result names its unit.
    if (maker->node->kind == NODE_DOT)
        return maker->node->choice.origin;
    return type_in(choice, (Choice){port_placement(maker), maker->node->choice.origin}, value->type);
}

static const Node *reader_of(const LayoutChoice *choice, const Op *op, int index) {
    return choice->graph->operand_nodes[op->id][index];
}

const Type *operand_type(LayoutChoice *choice, const Op *op, int index) {
    const Node *node = reader_of(choice, op, index);
    if (!node)
        return NULL;
    Placement placement = placement_drop(node->choice.placement, op->code == OP_JOIN);
    return type_in(choice, (Choice){placement, node->choice.origin}, op->operands[index]->type);
}

int operand_axis(const LayoutChoice *choice, const Op *dot, int index) {
    const Node *node = reader_of(choice, dot, index);
    if (placement_equal(node->choice.placement, node->operand.fragments.placement))
        return -1;
    return operand_buffer_axis(choice->graph, node, node->choice.placement);
}

TypeList reloaded_types(LayoutChoice *choice, const Value *value) {
    TypeList types = {0};
    for (const Demand *demand = tile_of(choice->graph, value)->demands; demand; demand = demand->next)
        if (demand->readers)
            PUSH(choice->graph->function->job, types, type_in(choice, demand->choice, value->type));
    return types;
}
