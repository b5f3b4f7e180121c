"""How PyTorch runs a model."""

from dataclasses import dataclass
from typing import Any

import torch
from torch._inductor import config


@dataclass(frozen=True)
class Mode:
    compiles: bool
    bf16: bool
    device: str = "cpu"

    def compile(self, function: Any, dynamic: bool = False, frozen: bool = False) -> Any:
        """Frozen weights are constants, which Inductor folds and packs."""
        if not self.compiles:
            return function
        # The tracer reads this too, and would not see it among the options of one compilation.
        config.freezing = frozen
        return torch.compile(function, dynamic=dynamic)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.bf16)
