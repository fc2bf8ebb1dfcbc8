#include "compiler/passes/layout/explain_layouts.h"

#include <inttypes.h>

#include "compiler/passes/layout/layout_choice.h"
#include "compiler/passes/layout/neighbours.h"

// No walk or flood of the search has this number.
enum { EXPLAINED = -1 };

enum { MOST_REGIONS = 8 };

typedef struct Region {
    const Node *largest;
    const Node *contested; // whose runner-up came nearest; null if none was tried
    Price price;
    int conversions;
} Region;

static void count_node(const LayoutGraph *graph, Region *region, const Node *node) {
    if (node->choice.placement.index_bits > region->largest->choice.placement.index_bits)
        region->largest = node;
    bool has_runner_up = node->runner_up.origin && !placement_equal(node->runner_up.placement, node->choice.placement);
    if (has_runner_up && (!region->contested || node->runner_up_loss < region->contested->runner_up_loss))
        region->contested = node;
    region->price += node->price;
    for (const Port *port = node->gives; port < node->gives + node->give_count; port++)
        for (const Demand *demand = tile_of(graph, port->value)->demands; demand; demand = demand->next) {
            region->price += demand->price;
            region->conversions += demand->readers && !placement_equal(demand->choice.placement, port_placement(port));
        }
}

static Region collect_region(LayoutGraph *graph, Node *first) {
    Region region = {.largest = first};
    WishList wishes = {0};
    PUSH(graph->function->job, wishes, ((Wish){.node = first, .placement = first->choice.placement}));
    while (wishes.count) {
        Wish wish = wishes.items[--wishes.count];
        if (wish.node->flood == EXPLAINED || !placement_equal(wish.placement, wish.node->choice.placement))
            continue;
        wish.node->flood = EXPLAINED;
        count_node(graph, &region, wish.node);
        find_neighbours(graph, wish.node, EXPLAINED, &wishes);
    }
    return region;
}

static void describe_layout(Text *out, LayoutChoice *choice, const Node *node, Choice layout) {
    const Shape *shape = &node->bare->shape;
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(out, "%s%d", axis ? ", " : "[", shape_extent(shape, axis));
    text_add(out, "] in ");
    encoding_print(out, &type_in(choice, layout, node->bare)->encoding);
}

static void describe_region(Text *out, LayoutChoice *choice, const Region *region) {
    const Place *place = place_in_user_code(region->largest->op->place);
    if (place)
        text_printf(out, "%s:%d:%d: ", place->file->path, place->line, place->column);
    text_add(out, "region of ");
    describe_layout(out, choice, region->largest, region->largest->choice);
    text_printf(out, ": price %" PRId64, region->price);
    if (region->conversions)
        text_printf(out, ", with %d conversion%s", region->conversions, region->conversions > 1 ? "s" : "");
    if (region->contested) {
        text_add(out, "\n    runner-up: ");
        describe_layout(out, choice, region->contested, region->contested->runner_up);
        text_printf(out, ", at %" PRId64 " more", region->contested->runner_up_loss);
    }
    text_add(out, "\n");
}

// Dearest first, and in program order among equals.
static void rank_region(Region *dearest, int *count, Region region) {
    int at = min_int(*count, MOST_REGIONS);
    for (; at > 0 && dearest[at - 1].price < region.price; at--)
        dearest[at] = dearest[at - 1];
    dearest[at] = region;
    ++*count;
}

void explain_layouts(Text *out, Function *function) {
    LayoutChoice *choice = function->layout_choice;
    Region dearest[MOST_REGIONS + 1];
    int count = 0;
    Price rest = 0;
    for (int i = 0; choice && i < choice->graph->nodes.count; i++) {
        Node *node = choice->graph->nodes.items[i];
        if (node->is_recomputed || node->flood == EXPLAINED || has_transport(node))
            continue;
        rank_region(dearest, &count, collect_region(choice->graph, node));
        rest += count > MOST_REGIONS ? dearest[MOST_REGIONS].price : 0;
    }
    for (int i = 0; i < min_int(count, MOST_REGIONS); i++)
        describe_region(out, choice, &dearest[i]);
    if (count > MOST_REGIONS)
        text_printf(out, "cheaper regions: %d, at a price of %" PRId64 " together\n", count - MOST_REGIONS, rest);
}
