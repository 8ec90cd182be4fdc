"""How much of the ensemble to run."""

from typing import Literal

#: preview: one look at each tile. standard: until the mask has settled. reference: every pass.
Quality = Literal["preview", "standard", "reference"]
