"""Chooses between the CPU and a GPU, without importing PyTorch on a computer that has no GPU."""

import platform
import shutil
from functools import cache

from rag.errors import SettingsError


@cache
def pick_device(setting: str) -> str:
    is_apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if setting == "cpu" or (setting == "auto" and not is_apple and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    usable = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if setting == "auto":
        return next((device for device, works in usable.items() if works), "cpu")
    if not usable[setting]:
        raise SettingsError(f"PyTorch finds no {setting} device here. Set RAG_DEVICE=auto.")
    return setting
