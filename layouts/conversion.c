#include "layouts/conversion.h"

typedef struct ConversionKey {
    uint8_t kind, element_bytes, store, unused;
    Layout from, to;
} ConversionKey;

static void compute_conversion(const void *key, void *value) {
    const ConversionKey *wanted = key;
    Conversion *conversion = value;
    memset(conversion, 0, sizeof *conversion);
    int cost = plan_shuffles(&wanted->from, &wanted->to, wanted->element_bytes, &conversion->shuffle);
    if (cost <= BARRIERS_COST)
        return;
    ScratchPlan scratch;
    if (plan_scratch(&wanted->from, &wanted->to, wanted->element_bytes, (Direction)wanted->store, &scratch) < cost) {
        conversion->uses_scratch = true;
        conversion->scratch = scratch;
    }
}

Conversion layouts_conversion(LayoutSource *source, const Layout *from, const Layout *to, int element_bytes,
                              Direction store) {
    ConversionKey key = {ENTRY_CONVERSION, (uint8_t)element_bytes, (uint8_t)store, 0, *from, *to};
    Conversion conversion;
    layouts_look_up(source, &key, sizeof key, &conversion, sizeof conversion, compute_conversion);
    return conversion;
}
