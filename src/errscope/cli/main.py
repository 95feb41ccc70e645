"""The `errscope` process. It imports next to nothing until it can hear Ctrl-C."""

import gc
import sys
from typing import NoReturn

from errscope.cli import interrupts


def main() -> NoReturn:
    gc.set_threshold(100_000)  # the numeric libraries' imports otherwise collect hundreds of times
    code = None
    try:
        interrupts.listen()
        code = run()
        gc.freeze()  # spares the collection of everything at exit
        sys.exit(code)
    finally:
        # Libraries turn a KeyboardInterrupt into all kinds of errors.
        if interrupts.heard.is_set() or code == interrupts.EXIT_CODE:
            interrupts.leave()


def run(arguments: list[str] | None = None) -> int:
    """Carry out a command line, and return its exit code."""
    import click

    from errscope.cli.commands import errscope
    from errscope.cli.output import Exit, fail, showing_notes
    from errscope.errors import ErrscopeError, UsedUpError

    try:
        with showing_notes():
            return int(errscope.main(arguments, "errscope", standalone_mode=False) or Exit.DONE)
    except click.exceptions.NoArgsIsHelpError as request:
        click.echo(request.format_message())
        return Exit.DONE
    except click.ClickException as mistake:
        return fail(" ".join(mistake.format_message().split()))
    except UsedUpError as refusal:
        return fail(str(refusal), Exit.USED_UP)
    except ErrscopeError as refusal:
        return fail(str(refusal))
    except MemoryError:
        return fail("Memory ran out; use fewer rows or columns, or --quick.")
    except click.Abort:
        return interrupts.EXIT_CODE
