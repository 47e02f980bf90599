"""Reports interrupts and `NelibError` in a notebook as one line instead of a traceback."""

from types import TracebackType
from typing import Any

from IPython.core.getipython import get_ipython

from nelib.core.errors import NelibError

INTERRUPT_MESSAGE = "execution was interrupted"


def install_exception_handler() -> None:
    """Register the handler with the running IPython shell, if there is one.

    The cell still fails, so Run All stops, and `%tb` still prints the full traceback.
    """
    shell = get_ipython()
    if shell is None or NelibError in shell.custom_exceptions:
        return
    previous_handler = shell.CustomTB  # IPython holds one handler, and Colab registers its own

    def handle_exception(
        _: Any, error_type: type, error: Any, traceback: TracebackType, tb_offset: int | None = None
    ) -> Any:
        if not isinstance(error, KeyboardInterrupt | NelibError):
            return previous_handler(error_type, error, traceback, tb_offset=tb_offset)
        message = str(error) or INTERRUPT_MESSAGE
        error._render_traceback_ = lambda: [f"{error_type.__name__}: {message}"]  # type: ignore[union-attr]
        shell.showtraceback((error_type, error, traceback))
        del error._render_traceback_  # type: ignore[union-attr]
        return None

    shell.set_custom_exc((*shell.custom_exceptions, KeyboardInterrupt, NelibError), handle_exception)
