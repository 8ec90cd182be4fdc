"""Setting up the worker's environment, with the user's consent."""

from slicer.i18n import tr as _

from MamaMiaSlicer import workers
from MamaMiaSlicer.panel.questions import ask
from MamaMiaSlicer.runtime import Runtime


def consents() -> bool:
    """Ask the user."""
    question = _(
        "Models run in a Python environment of their own. MamaMia can set it up now, in"
        "\n{folder}\n\n"
        "That downloads uv, PyTorch, nnU-Net and, if needed, Python, and takes up to 7 GB of disk. "
        "Slicer's own packages are not changed, and no patient data is sent."
    ).format(folder=workers.own_environment().folder)
    return ask(question, _("Set up")) is not None


async def build_environment(runtime: Runtime) -> None:
    """Build or repair the environment, and use it."""
    session = runtime.session
    engine, session.engine = session.engine, None
    try:
        if engine:
            await engine.close()  # Windows cannot replace a running program's files.
        await workers.own_environment().build(workers.slicer_python(), session.activity)
    finally:
        runtime.connect_engine()
