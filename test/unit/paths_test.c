// The self-test's paths against the table of architectures.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "runtime/devices/selftest/paths.h"

// Without a path, a card would get the ability untested.
static void whatever_is_unproven_has_a_path(void **state) {
    (void)state;
    Abilities covered = {0};
    for (int i = 0; path_at(i); i++) {
        covered.features |= path_at(i)->needs.features;
        covered.dot_units |= path_at(i)->needs.dot_units;
    }
    for (int i = 0; architecture_at(i); i++) {
        Abilities unproven = architecture_unproven(architecture_at(i));
        assert_int_equal(unproven.features & ~covered.features, 0);
        assert_int_equal(unproven.dot_units & ~covered.dot_units, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(whatever_is_unproven_has_a_path)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
