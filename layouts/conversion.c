#include "layouts/conversion.h"

typedef struct ConversionKey {
    uint8_t kind, element_bytes, store, unused;
    Placement from, to;
} ConversionKey;

static void plan_cheapest(const Layout *from, const Layout *to, int element_bytes, Direction store,
                          Conversion *conversion) {
    memset(conversion, 0, sizeof *conversion);
    conversion->price = plan_shuffles(from, to, element_bytes, &conversion->shuffle);
    if (conversion->price <= BARRIERS_PRICE)
        return;
    ScratchPlan scratch;
    int price = plan_scratch(from, to, element_bytes, store, &scratch);
    if (price < conversion->price) {
        conversion->uses_scratch = true;
        conversion->price = price;
        conversion->scratch = scratch;
    }
}

Conversion layouts_conversion(LayoutSource *source, const Layout *from, const Layout *to, int element_bytes,
                              Direction store) {
    ConversionKey key = {ENTRY_CONVERSION,   (uint8_t)element_bytes, (uint8_t)store, 0,
                         placement_of(from), placement_of(to)};
    Conversion conversion;
    if (!layouts_find(source, &key, sizeof key, &conversion, sizeof conversion)) {
        plan_cheapest(from, to, element_bytes, store, &conversion);
        layouts_keep(source, &key, sizeof key, &conversion, sizeof conversion);
    }
    return conversion;
}
