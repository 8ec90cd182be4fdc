"""FME's five classifiers, five folds each, with random weights: against a one-by-one loop."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from timing import compare, timed

from MamaMiaLib import Observer, add_model
from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.networks.video import build_video_network
from MamaMiaLib.pcr.crop import lesion_crop, resized
from MamaMiaLib.pcr.ensemble import ensemble_score

CONFIGURATIONS = (
    ("mc3_18", 42, 101), ("r3d_18", 33, 82), ("r2plus1d_18", 22, 100), ("mc3_18", 35, 83),
    ("r2plus1d_18", 29, 88),
)  # fmt: skip


def run(phantom, scratch, device):
    """Time both, warm. A CPU runs one fold of each configuration, on both sides."""
    members = []
    for trial, (key, slices, size) in enumerate(CONFIGURATIONS):
        for fold in range(5 if device == "cuda" else 1):
            (folder := scratch / f"pcr/trial_{trial}_fold_{fold}").mkdir(parents=True)
            network, shape = build_video_network(key).eval(), (slices, size, size)
            config = {"model_key": key, "target_size": shape}
            (folder / "config.json").write_text(json.dumps(config))
            torch.save(network.state_dict(), folder / "best_model.pth")
            members.append((network.to(device), shape))
    model = add_model(scratch / "pcr", "pcr")

    def loop(exam):
        crop = lesion_crop(exam, phantom.truth, {}).to(device)
        with torch.autocast("cuda", enabled=device == "cuda"):
            outputs = [
                network(resized(crop, shape).flip(axes)[None]).float().softmax(1)[0, 1].item()
                for network, shape in members
                for axes in mirrors((0, 1, 2))
            ]
        return np.mean(outputs)

    pre, post = phantom.exam.phases
    for third in (pre, post):  # The first warms both up. A repeated input would be remembered.
        exam = replace(phantom.exam, phases=(pre, post, third))
        ours = timed(partial(ensemble_score, exam, phantom.truth, model, device, Observer()))
        theirs = timed(partial(loop, exam))
    compare(f"{len(members)} members (scores {ours[1]:.4f}, {theirs[1]:.4f})", ours[0], theirs[0])
