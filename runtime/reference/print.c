// device_print, a line for each element: `pid (0, 0, 0) idx ( 3) text: 1.500000`.
#include <inttypes.h>
#include <stdio.h>

#include "compiler/ir/evaluate.h"
#include "runtime/reference/machine.h"

static Text *begin_line(Machine *machine) {
    const uint32_t *id = machine->program->id;
    machine->line.job = machine->job;
    machine->line.length = 0;
    text_printf(&machine->line, "pid (%u, %u, %u)", id[0], id[1], id[2]);
    return &machine->line;
}

static void add_coordinates(Text *line, const Shape *shape, uint32_t index) {
    text_add(line, " idx (");
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(line, "%s%*u", axis ? ", " : "", snprintf(NULL, 0, "%d", shape_extent(shape, axis) - 1),
                    gather_bits(index, shape_axis_mask(shape, axis)));
    text_add(line, ")");
}

static void add_element(Text *line, DType element, uint64_t bits, bool in_hex) {
    if (dtype_is_pointer(element) || in_hex)
        text_printf(line, "0x%0*" PRIx64, dtype_is_pointer(element) ? 1 : max_int(dtype_bits(element) / 4, 1), bits);
    else if (dtype_is_float(element))
        text_printf(line, "%f", float_value(element, bits));
    else if (dtype_is_signed(element))
        text_printf(line, "%" PRId64, integer_value(element, bits));
    else
        text_printf(line, "%" PRIu64, bits);
}

void execute_print(Machine *machine, const Op *op) {
    const CpuLaunch *launch = machine->launch;
    if (!launch->print)
        return;
    if (!op->operand_count) {
        text_add(begin_line(machine), op->text);
        launch->print(launch->listener, text_string(&machine->line));
    }
    for (int operand = 0; operand < op->operand_count; operand++) {
        const Value *value = op->operands[operand];
        for (uint32_t i = 0; i < word_count(value); i++) {
            Text *line = begin_line(machine);
            add_coordinates(line, &value->type->shape, i);
            text_add(line, op->text);
            if (op->operand_count > 1)
                text_printf(line, "(operand %d) ", operand);
            add_element(line, value->type->element, words_of(machine, value)[i], op->attributes.hex);
            launch->print(launch->listener, text_string(line));
        }
    }
}
