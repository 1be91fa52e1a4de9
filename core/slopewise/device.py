"""Choosing where torch computes."""

import torch

from slopewise.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """Return the named device. "auto" takes the first of CUDA, MPS and CPU that this machine has."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, is_present in present.items() if is_present]
    if name == "auto":
        return torch.device(usable[0])
    if name not in usable:
        raise InputError(f"This machine has no device '{name}'. Use one of: auto, {', '.join(usable)}.")
    return torch.device(name)


def describe_device(device: torch.device) -> str:
    """Return the name that a user knows the device by, such as "CPU" or the GPU's model."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"
