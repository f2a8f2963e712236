"""The command group. Each command's code is imported only when it is called."""

import importlib
import keyword
import logging
import os
import sys

import click

_BUILT_IN = (
    "accept-view", "analyze", "backup", "check", "collect", "demo", "extractions", "frames", "import", "init", "notify",
    "readings", "remeasure", "report", "run", "schema", "serve",
)  # fmt: skip
_ENTRY_POINTS = "interceptor.commands"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from importlib.metadata import entry_points

        return sorted({*_BUILT_IN, *entry_points(group=_ENTRY_POINTS).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None
        if cmd_name in _BUILT_IN:
            name = cmd_name.replace("-", "_") + "_" * keyword.iskeyword(cmd_name)
            command = getattr(importlib.import_module(f"edge.cli.{name}"), name)
        else:
            from importlib.metadata import entry_points

            command = next((entry.load() for entry in entry_points(group=_ENTRY_POINTS, name=cmd_name)), None)
        return command

    def invoke(self, ctx: click.Context) -> object:
        from edge.errors import UserError

        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="interceptor-monitor")
def interceptor() -> None:
    """Measure the trash held by a river barrier, from a fixed camera."""


def main() -> None:
    # The daemon's matrices are tiny, and idle BLAS threads would spin against inference.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    for package in ("edge", "export", "benchmarks"):
        logging.getLogger(package).setLevel(logging.INFO)
    interceptor()
