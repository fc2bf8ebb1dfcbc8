"""Miscompiles to plant, each an exact substitution in one source file."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    path: str
    old: str
    new: str
    likely: str  # matches the names of the tests to try first; it changes only how soon the fault is caught


def dropped(name, path, statement, likely, after=""):
    """A fault that skips a statement. `after` is the text just before it, where it is not unique alone."""
    return Fault(name, path, after + statement, f"{after}if (false) {statement}", likely)


DOTS, FED_LOOPS = "conformance_sim_dots", "conformance_sim_fed_loops"
ASSUMPTIONS = "conformance_sim_assumptions"

FAULTS = [
    # Barriers.
    dropped(
        "no_barrier_round_a_back_edge",
        "compiler/passes/memory/place_barriers.c",
        "follow_iteration(placer, at_end, loop, true);",
        "conformance_sim_(memory|control_flow|reductions)",
    ),
    dropped(
        "no_barrier_after_an_else",
        "compiler/passes/memory/place_barriers.c",
        "hazards_merge(pending, otherwise);",
        "conformance_sim_ordering",
    ),
    Fault(
        "no_barrier_between_rounds_of_a_conversion",
        "codegen/convert.c",
        "if (round)\n",
        "if (false)\n",
        "layout_lowering|conformance_sim_shapes",
    ),
    dropped(
        "no_barrier_after_zeroing_a_histogram",
        "codegen/histogram.c",
        "emit_barrier(e);\n    count_values",
        "conformance_sim_reductions",
    ),
    dropped(
        "no_barrier_before_a_release",
        "codegen/atomics.c",
        "emit_barrier(e);\n    if (fences_before)",
        "conformance_sim_ordering",
    ),
    dropped(
        "no_barrier_after_grid_sync",
        "codegen/threads.c",
        "emit_barrier(e);\n}",
        "conformance_sim_grid_sync",
        after="emit_end_when(e, after);\n    ",
    ),
    # Waits.
    dropped(
        "no_wait_for_the_last_copies",
        "compiler/passes/pipeline/copy_rings.c",
        "build_op(&p.builder, OP_ASYNC_WAIT, &loop->results",
        "conformance_sim_benchmark_kernels",
    ),
    dropped(
        "no_wait_for_an_empty_stage",
        "codegen/rings.c",
        'emit_effect(e, WAIT_FOR_PARITY("$1"), "r,r", empty, 2);',
        FED_LOOPS,
    ),
    Fault("no_wait_for_a_wgmma", "codegen/dot_wgmma.c", r'"wgmma.wait_group.sync.aligned 0;\n\t}"', '"}"', DOTS),
    # Fences.
    dropped(
        "no_fence_before_a_wgmma",
        "compiler/passes/memory/place_barriers.c",
        "insert(placer, OP_ASYNC_FENCE, op, op->next);",
        DOTS,
    ),
    Fault(
        "no_fence_before_a_box_store", "codegen/tensor_maps.c", r'"fence.proxy.async.shared::cta;\n\t', '"', FED_LOOPS
    ),
    # Stages.
    Fault(
        "copies_awaited_a_stage_late",
        "compiler/passes/pipeline/count_groups.c",
        "return op->code == OP_ASYNC_COMMIT;",
        "return 2 * (op->code == OP_ASYNC_COMMIT);",
        DOTS,
    ),
    Fault(
        "dots_awaited_a_stage_late",
        "compiler/passes/pipeline/count_groups.c",
        "1 + dot_runs_in_halves(op)",
        "2 + dot_runs_in_halves(op)",
        FED_LOOPS,
    ),
    Fault(
        "a_ring_turns_a_stage_late",
        "compiler/passes/pipeline/producer_rings.c",
        "OP_SUB, phases, build_i32(builder, 1))",
        "OP_SUB, phases, build_i32(builder, 0))",
        FED_LOOPS,
    ),
    Fault(
        "the_first_trip_runs_a_delayed_dot",
        "compiler/passes/pipeline/delay_dots.c",
        "COMPARE_GE, phase, build_i32(builder, 0))",
        "COMPARE_GE, phase, build_i32(builder, -1))",
        "sim_transports",
    ),
    Fault(
        "a_guessed_divisor_is_not_checked",
        "runtime/plan.c",
        "if (plan->has_guesses && hidden->values[plan->remainder])",
        "if (false)",
        "sim_transports",
    ),
    Fault(
        "a_box_store_refills_a_stage_early",
        "codegen/tensor_maps.c",
        "staging->stages - 1)",
        "staging->stages)",
        FED_LOOPS,
    ),
    Fault(
        "prefetching_past_the_last_trip",
        "compiler/passes/pipeline/copy_rings.c",
        "Value *exists = build_compare(builder, COMPARE_NE, left,",
        "Value *exists = build_compare(builder, COMPARE_GE, left,",
        "conformance_sim_control_flow",
    ),
    Fault(
        "prefetching_past_a_store",
        "compiler/analysis/origins.c",
        "OP_INFO[op->code].traits & STORES",
        "op->code == OP_ATOMIC",
        "conformance_sim_ordering",
    ),
    Fault(
        "a_buffer_reused_within_its_loop",
        "compiler/passes/memory/leases.c",
        "if (is_loop(block->owner) &&",
        "if (false &&",
        "conformance_sim_aliasing",
    ),
    # Layouts.
    Fault(
        "a_pair_takes_any_box_for_common",
        "compiler/passes/pipeline/pairs.c",
        "if (other != own)",
        "if (false)",
        "conformance_sim_paired_workers",
    ),
    Fault(
        "a_leader_does_not_wait_for_its_partner",
        "codegen/pairs.c",
        "stage.parity, emit_worker(e, WORKER_RANK));",
        "stage.parity, emit_i32(e, 1));",
        "conformance_sim_paired_workers",
    ),
    Fault(
        "the_top_swizzle_bit_is_wrong",
        "layouts/encoding.c",
        "^= layout.columns[chunk + (i + is_rotated) % swizzled];",
        "^= layout.columns[chunk + (i % 2 + is_rotated) % swizzled];",
        DOTS,
    ),
    Fault(
        "wgmma_warps_lie_like_mma_warps",
        "layouts/encoding.c",
        "spread_rows(&threads, rows, mma->row_order, FRAGMENT_M_BITS, mma->warps_m);",
        "spread_on_top(&threads, rows, FRAGMENT_M_BITS, mma->warps_m);",
        DOTS,
    ),
    Fault(
        "a_shuffle_swaps_by_the_wrong_lane_bit",
        "layouts/shuffle.c",
        "plan->keep_flips[waiting] = kept;",
        "plan->keep_flips[old] = kept;",
        "layout_lowering|conformance_sim_shapes",
    ),
    Fault(
        "a_gather_reads_another_rows_register",
        "layouts/collective.c",
        "if (registers & ~along & ~gather_row(",
        "if (0 & ~along & ~gather_row(",
        "layout_lowering|conformance_sim_shapes",
    ),
    # Addresses and types.
    Fault(
        "a_vector_is_wider_than_its_mask",
        "compiler/analysis/addresses.c",
        "run_bits(mask, shape, vector.axis, 0));",
        "run_bits(mask, shape, vector.axis, 0) + 1);",
        "conformance_sim_memory",
    ),
    Fault(
        "a_negative_remainder_is_contiguous",
        "compiler/analysis/affine.c",
        "if (!may_be_negative)",
        "if (true)",
        "conformance_sim_reported_faults",
    ),
    Fault(
        "a_box_ends_before_an_inclusive_bound",
        "compiler/analysis/boxes.c",
        "start, limit, predicate == COMPARE_LE,",
        "start, limit, false,",
        "conformance_sim_dot_loops",
    ),
    dropped("a_mask_never_wraps", "compiler/analysis/boxes.c", "require_no_wrap(", ASSUMPTIONS),
    Fault(
        "a_guess_always_holds",
        "codegen/slow_accesses.c",
        "if (is_hinted(value, PROMISE_NOT_NEGATIVE))",
        "if (false)",
        ASSUMPTIONS,
    ),
    Fault(
        "an_edge_is_always_whole",
        "codegen/slow_accesses.c",
        "if (is_hinted(value, PROMISE_LIKELY_CONSTANT))",
        "if (false)",
        "sim_loaded_shapes",
    ),
    Fault(
        "a_promise_is_proof",
        "codegen/demand.c",
        "(e->addresses, value, RESTS_ON_EITHER)",
        "(e->addresses, value, RESTS_ON_A_GUESS)",
        ASSUMPTIONS,
    ),
    Fault(
        "nothing_runs_in_place",
        "compiler/passes/memory/hazards.c",
        "if (earlier->is_regrouped &&",
        "if (false &&",
        ASSUMPTIONS,
    ),
    Fault(
        "a_tie_is_never_tried",
        "compiler/ir/commuting.c",
        "{type, left, right, EQUAL}}, 3);",
        "{type, left, right, EQUAL}}, 2);",
        "conformance_sim_ordered_reductions",
    ),
    Fault(
        "signed_wins_a_promotion",
        "compiler/frontend/tensors.c",
        "return dtype_is_signed(a) ? b : a;",
        "return dtype_is_signed(a) ? a : b;",
        "conformance_sim_arithmetic",
    ),
]
