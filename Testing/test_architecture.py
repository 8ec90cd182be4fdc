import ast
import subprocess
import sys
from pathlib import Path

import MamaMiaLib

LIBRARY = Path(MamaMiaLib.__file__).parent
#: Each part may import only from those before it.
LAYERS = """
    errors resources validation tasks atomic files streams cluster imaging provenance progress exam
    clinical phantom models networks importing segmentation lesions pcr analysis export evaluation
    cohort training worker cli __main__ __init__
""".split()  # noqa: SIM905


def imports():
    for path in LIBRARY.rglob("*.py"):
        part = path.relative_to(LIBRARY).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield part, node.module.split(".")
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)


def test_imports_point_one_way():
    upward = {
        (part, name[1])
        for part, name in imports()
        if name[0] == "MamaMiaLib" and name[1:]
        if LAYERS.index(name[1]) > LAYERS.index(part)
    }
    assert not upward


def test_the_library_never_imports_slicer():
    assert not {name[0] for _, name in imports()} & {"slicer", "qt", "ctk"}


def test_an_analysis_without_models_needs_only_what_slicer_bundles():
    script = """
import sys
from MamaMiaLib import Options, analyze, make_phantom, read_exam
from MamaMiaLib.export.result import result_of
phantom = make_phantom()
point = phantom.lesions[0].centre
options = Options(model="none", pcr_model="none", point=point, hr=True, her2=True)
assert result_of(analyze(phantom.exam, options))["pcr"]["basis"] == "receptors"
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    absent = "torch pandas sklearn pydantic platformdirs matplotlib jinja2 typer rich psutil"
    assert not set(loaded) & set(absent.split())


def test_the_benchmarks_still_import():
    script = "import batch, brain, preprocessing, reading, scaling, scoring, speed"
    subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[1] / "Benchmarks", check=True
    )
