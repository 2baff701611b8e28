"""Compile a function that only compiled code calls, and stop before its machine code."""

import contextlib
import copy
from typing import Any

from numba.core.compiler import Compiler


class PieceCompiler(Compiler):
    """Each caller links a piece's LLVM code into its own, so the piece's machine code never runs.

    Making it anyway takes a quarter of a first call. If Numba's names change, it is made again.
    """

    def define_pipelines(self) -> Any:
        generator = copy.copy(self.state.targetctx.codegen())
        with contextlib.suppress(AttributeError):
            for step in ("set_env", "_add_module"):
                replace(generator, step, lambda *arguments: None)
            self.state.library = generator.create_library(self.state.func_id.func_qualname)
        return super().define_pipelines()


class GlueCompiler(PieceCompiler):
    """Also leave a piece's optimisation to its callers, which would repeat it anyway."""

    def define_pipelines(self) -> Any:
        pipelines = super().define_pipelines()
        with contextlib.suppress(AttributeError):
            replace(self.state.library, "_optimize_final_module", lambda: None)
        return pipelines


def replace(owner: Any, name: str, value: Any) -> None:
    """Set one of Numba's attributes, or raise AttributeError if it no longer has that name."""
    getattr(owner, name)
    setattr(owner, name, value)
