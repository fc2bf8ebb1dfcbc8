// Whether two ways of computing one result agree: the one rule, and the one table of tolerances, behind --check, the
// tuner's vote and a benchmark's rivals.
#ifndef TILEC_SUPPORT_AGREEMENT_H
#define TILEC_SUPPORT_AGREEMENT_H

#include "support/float_formats.h"
#include "support/job.h"

// Outputs are filled with this before a run. It makes a NaN in every float format.
enum { POISON_BYTE = 0xFF };

typedef struct Elements {
    bool is_float;
    FloatFormat format;
    int bytes; // of each
    size_t count;
    bool is_signed; // for integers
    double leeway;  // what the roundings on the way allow: the largest that tilec_variant_leeway gives for either side
} Elements;

// The leeway of a result that was computed from values rounded to this format.
double leeway_of_format(FloatFormat format);

// The leeway against a rival whose code is unknown, and which may round to the elements' own format at every step.
double leeway_for_rival(Elements elements);

// What is above zero here replaces the rule for floats. Each may differ by the relative share of its own size, and
// besides by the absolute amount, or if there is none by that share of the typical size.
typedef struct Tolerance {
    double relative, absolute;
} Tolerance;

// Null, or in words how they differ.
const char *find_disagreement(Job *job, Elements elements, const void *found, const void *expected,
                              Tolerance tolerance);

enum { LISTED_MISMATCHES = 5 };

// The caller sets the members down to `context`.
typedef struct Comparison {
    Elements elements;
    const void *found, *expected;
    const double *given_rtol, *given_atol;              // null for the default
    void (*note_mismatch)(void *context, size_t index); // may be null
    void *context;

    double rtol, atol;
    size_t mismatches, first[LISTED_MISMATCHES];
    double largest_error;
    size_t worst;
    double largest_excess; // the most times that an error is as large as is allowed
    double bias; // the share by which `found` is too large throughout, if that is more than rounding explains; else 0
} Comparison;

// True if they agree.
bool compare_elements(Job *job, Comparison *comparison);

// A Comparison's `bias`, in words.
const char *describe_bias(Job *job, double bias);

// As a number. 64-bit integers are rounded.
double element_value(Elements elements, const void *bytes, size_t index);
const char *element_text(Job *job, Elements elements, const void *bytes, size_t index);

#endif
