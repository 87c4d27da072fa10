"""numba's compiler, less the work that this project's code has no use for.

The libraries' methods are private to numba, which is why `pyproject.toml` bounds its version.
"""

import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from backtester.call_stack import with_stack_room

_WRAPPER = "_ZN7cpython"


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module do all this again."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if function.name.startswith(_WRAPPER):  # It is long, and only unpacks the arguments.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")


class _LeanLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """numba optimises twice, and the first time is to prune reference counts."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _CalleeLibrary(_Library):
    """Each caller takes a copy of the code and optimises that, so no machine code is needed."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # This keeps the copy for callers.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class QuickCompiler(Compiler):  # type: ignore[misc]
    @with_stack_room
    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects that live until it ends, so collecting is wasted on them."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        state, flags = self.state, self.state.flags
        library = _CalleeLibrary if flags.no_cpython_wrapper else _Library if flags.nrt else _LeanLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        if not flags.nrt:  # These two are for comprehensions and array expressions, which make arrays.
            unused = (InlineClosureLikes, NopythonRewrites)
            pipeline.passes = [each for each in pipeline.passes if each[0] not in unused]
        return [pipeline]
