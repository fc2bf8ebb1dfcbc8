"""Compiling from a declared signature, under the names that it has in `triton.compiler`."""

from tilec.compiler import compiler, errors
from tilec.compiler.compiler import ASTSource, CompiledKernel, LazyDict, compile
from tilec.errors import CompilationError

__all__ = ["ASTSource", "CompilationError", "CompiledKernel", "LazyDict", "compile", "compiler", "errors"]
