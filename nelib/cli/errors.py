"""Converting the exceptions of a command into one line of output and an exit status."""

import io
import sys
from collections.abc import Callable

from nelib.cli.shutdown import INTERRUPTED_STATUS
from nelib.core import NelibError

BROKEN_PIPE_STATUS = 141  # what a shell reports for a process that SIGPIPE ended


def report_errors(job: Callable[[], int | None]) -> int:
    """Run `job` and return its exit status. Bad input and I/O errors take one line on standard error."""
    try:
        status = job() or 0
        sys.stdout.flush()  # buffered output meets a full disk only here
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    except BrokenPipeError:  # as in `nelib list | head -1`
        return BROKEN_PIPE_STATUS
    except OSError as error:
        message = f"cannot access {error.filename}" if error.filename else "input or output failed"
        print(f"nelib: {message}: {error.strerror or error}", file=sys.stderr)
        return 2
    except NelibError as error:
        print("nelib:", *str(error).split(), file=sys.stderr)
        return 2
    return status


def escape_unencodable_output() -> None:
    """Make standard output escape what its encoding lacks, such as Greek letters in cp1252."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
