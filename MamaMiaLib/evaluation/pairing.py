"""Pairing reference masks with predicted ones, by their names and on one grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import entries_of
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.io import image_stem, is_image_file
from MamaMiaLib.imaging.names import case_key, mask_among, without_role
from MamaMiaLib.imaging.orientation import orientation_of, reoriented
from MamaMiaLib.imaging.volume import Volume


@dataclass(frozen=True)
class Pairing:
    """A case's reference, and its prediction by each model."""

    id: str
    reference: Path
    predictions: tuple[Path, ...]


def pair(references: Path, predictions: Sequence[Path]) -> tuple[list[Pairing], list[str]]:
    """The cases that every folder has, and what is wrong with each other mask."""
    problems: list[str] = []
    known = _masks_in(references, problems)
    matches = []
    for folder in predictions:
        found = _masks_in(folder, problems)
        partners = _partners(set(known), set(found))
        problems += [
            f"{known[k][0]}: no prediction in {folder}" for k in known if k not in partners
        ]
        used = set(partners.values())
        problems += [f"{found[key][1]}: no reference" for key in found if key not in used]
        matches.append({key: found[partner][1] for key, partner in partners.items()})
    return [
        Pairing(name, path, tuple(match[key] for match in matches))
        for key, (name, path) in known.items()
        if all(key in match for match in matches)
    ], problems


def _masks_in(folder: Path, problems: list[str]) -> dict[str, tuple[str, Path]]:
    """Each case's name and mask, by key: files in the folder, or one in each case's folder."""
    if not folder.is_dir():
        raise MamaMiaError(f"There is no folder {folder}. Check the path.")
    found: dict[str, list[tuple[str, Path]]] = {}
    for entry in entries_of(folder):
        mask = mask_among(entries_of(entry)) if entry.is_dir() else entry
        if mask and is_image_file(mask):
            found.setdefault(case_key(entry), []).append((without_role(entry), mask))
    if not found:
        raise MamaMiaError(f"{folder} holds no masks. Give the folder that has them.")
    single = {}
    for key, masks in found.items():
        if len({(path.parent, image_stem(path)) for _, path in masks}) == 1:
            single[key] = masks[0]
        else:
            problems.append(f"{' and '.join(str(path) for _, path in masks)}: they name one case")
    return single


def _partners(references: set[str], predictions: set[str]) -> dict[str, str]:
    """Equal keys; then numbered keys of which one ends the other, where that leaves no doubt."""
    partners = {key: key for key in references & predictions}
    references, predictions = references - set(partners), predictions - set(partners)
    links = [(key, end) for key in references for end in _endings(key) & predictions]
    links += [(end, key) for key in predictions for end in _endings(key) & references]
    firsts, seconds = ([link[side] for link in links] for side in (0, 1))
    return partners | {a: b for a, b in links if firsts.count(a) == seconds.count(b) == 1}


def _endings(key: str) -> set[str]:
    """The key without some of its first words, as long as those hold no number."""
    words, endings = key.split("_"), set()
    while len(words) > 1 and words.pop(0).isalpha():
        endings.add("_".join(words))
    return endings


def aligned(prediction: Volume, grid: Grid) -> np.ndarray:
    """A prediction's voxels on the reference's grid. Only their storage order may differ."""
    turned = reoriented(prediction, orientation_of(grid))
    if not turned.grid.matches(grid):
        raise MamaMiaError(
            f"the grids differ: the prediction has {_placed(turned.grid)}, "
            f"the reference {_placed(grid)}"
        )
    return turned.array


def _placed(grid: Grid) -> str:
    first, last = (tuple(corner) for corner in grid.corners[[0, -1]].round(1).tolist())
    return f"{grid} from {first} to {last}"
