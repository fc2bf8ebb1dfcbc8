// A benchmark's results as a table, CSV and a plot. All are made from the object that results.json holds.
#ifndef TILEC_CLI_BENCHMARK_REPORT_H
#define TILEC_CLI_BENCHMARK_REPORT_H

#include "cli/benchmark/contest.h"
#include "cli/benchmark/sweep.h"

// With no rows yet.
json_t *results_create(const Launch *model, const Sweep *sweep, Recipes recipes);
void results_add_row(json_t *results, json_t *row, const Sweep *sweep, int point, Job *job);

const json_t *results_provider(const json_t *results, size_t row, size_t provider);

// The rate that suits the subject, by the first row.
typedef struct Rate {
    const char *key, *unit; // null where the launch counts no work
} Rate;
Rate results_rate(const json_t *results);

// The last row, after the heading if it is the first.
void table_print_row(Job *job, const json_t *results, int label_width);
// Mean ratios, notes, and why providers are missing.
void table_print_ending(Job *job, const json_t *results);

// Null while nothing has been timed.
const char *plot_results(Job *job, const json_t *results);

// Makes the folder, and refuses to replace what is not an earlier report.
void results_claim(Job *job, const char *folder, bool has_plot);
// Each file is replaced whole, so an interrupted sweep keeps the rows that it finished.
void results_write(Job *job, const json_t *results, const char *folder);

#endif
