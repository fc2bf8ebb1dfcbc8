"""The functions of the kernel language, as the compiler's own tables describe them, with their parameters' types."""

from __future__ import annotations

import ast
import inspect
from functools import cache
from typing import NamedTuple

from tilec import _core

# A parameter's name means the same throughout the language. Any other takes a tile or a number.
_NAMES_BY_TYPE = {
    "int": "axis dim start end k num_bins pack n_rounds num_stages loop_unroll_factor max_num_imprecise_acc bitwidth "
    "address_space",
    "bool": "volatile can_reorder bitcast sanitize_overflow ieee_rounding approx is_pure keep_dims reverse allow_tf32 "
    "disallow_acc_multi_buffer flatten warp_specialize disable_licm hex flush signed const descending fast_math "
    "return_indices return_indices_tie_break_left tie_break_left lhs_k_pack rhs_k_pack round_f32_to_tf32",
    "str": "padding_option cache_modifier eviction_policy sem scope fp_downcast_rounding asm constraints msg prefix "
    "sep input_precision lhs_format rhs_format lib_name lib_path name static_print.end",
    "dtype": "dtype out_dtype element_ty",
    "tensor": "pointer src index base lhs rhs acc",
    "tensor | block_pointer": "load.pointer store.pointer",
    "block_pointer": "advance.base",
    "tensor_descriptor": "desc",
    "tensor | None": "lhs_scale rhs_scale",
    "int | None": "reduce.axis argmax.axis argmin.axis",
    "Integers": "shape strides offsets block_shape order dims boundary_check values expand_dims.axis *extents *axes",
    "Operand | Sequence[Operand]": "reduce.input associative_scan.input",
    "Operand": "rand4x.offsets",
    "Sequence[Operand]": "args",
    "dtype | Sequence[dtype]": "inline_asm_elementwise.dtype",
    "Callable[..., Any]": "combine_fn scalar_fn fn",
    "Any": "propagate_nan file arg_type_symbol_dict instance types fields *values *args *arguments **changes "
    "static_assert.cond constexpr.value constexpr_type.value",
}
_TYPES = {name: kind for kind, names in _NAMES_BY_TYPE.items() for name in names.split()}


class Source(str):
    """Python's text for a default or a type, which a signature shows as it is."""

    def __repr__(self) -> str:
        return self


class Entry(NamedTuple):
    """The members are those of tilec_language_function."""

    owner: str
    group: str
    name: str
    parameters: str
    result: str
    doc: str

    def signature(self) -> inspect.Signature:
        definition = ast.parse(f"def function({self.parameters}): pass").body[0]
        assert isinstance(definition, ast.FunctionDef)
        given, kinds = definition.args, inspect.Parameter
        defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
        found = [(kinds.POSITIONAL_OR_KEYWORD, "", *pair) for pair in zip(given.args, defaults)]
        rest = [(kinds.VAR_POSITIONAL, "*", given.vararg, None)] if given.vararg else []
        keywords = [(kinds.KEYWORD_ONLY, "", *pair) for pair in zip(given.kwonlyargs, given.kw_defaults)]
        others = [(kinds.VAR_KEYWORD, "**", given.kwarg, None)] if given.kwarg else []
        parameters = []
        for kind, stars, parameter, default in (*found, *rest, *keywords, *others):
            shown = Source(ast.unparse(default).removeprefix("tl.")) if default else kinds.empty
            annotation = self._type_of(stars + parameter.arg, shown == "None")
            parameters.append(inspect.Parameter(parameter.arg, kind, default=shown, annotation=annotation))
        return inspect.Signature(parameters, return_annotation=Source(self.result))

    def _type_of(self, parameter: str, may_be_none: bool) -> object:
        if parameter == "self":
            return inspect.Parameter.empty
        kind = _TYPES.get(f"{self.name}.{parameter}") or _TYPES.get(parameter, "Operand")
        return Source(f"{kind} | None" if may_be_none and kind != "Any" else kind)


@cache
def entries() -> list[Entry]:
    return [Entry(*members) for members in _core.list_language()]


def entries_of(module: str) -> dict[str, Entry]:
    """By name, for a module as the compiler calls it."""
    owners = {"tilec": "tilec", "libdevice": "libdevice", "cuda": "tl.extra.cuda"}
    owner = owners.get(module.rpartition(".")[2], "tl")
    return {entry.name: entry for entry in entries() if entry.owner == owner}
