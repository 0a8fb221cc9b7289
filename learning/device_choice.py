"""Choosing the device that torch works on. torch is imported only once a device is needed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

GPUS = ("cuda", "mps")  # in the order in which "auto" tries them

logger = logging.getLogger(__name__)

_in_use: ContextVar["DeviceChoice"] = ContextVar("device")
_gpus_used: set[str] = set()  # by this process
_gpus_failed: set[str] = set()  # in this process


class DeviceError(Exception):
    """A GPU cannot be used, or failed at its work. The message is written for the admin."""


class FoundDevice(NamedTuple):
    """The device that a setting resolves to."""

    device: str
    why_no_gpu: str = ""  # if "auto" took the CPU


class DeviceChoice:
    """Resolves a setting of "auto", "cpu", "cuda" or "mps" to a device. Make one for each job."""

    def __init__(self, setting: str = "auto") -> None:
        self.setting = setting
        self._found: FoundDevice | None = None

    def find(self) -> FoundDevice:
        """Resolve the setting. The first call tests the GPU.

        Raises `DeviceError` if a GPU that the setting names does not work.
        """
        if self._found is None:
            self._found = _first_that_works() if self.setting == "auto" else _named(self.setting)
            _gpus_used.update({self._found.device} - {"cpu"})
        return self._found

    def sees_a_gpu(self) -> bool:
        """Whether the setting allows a GPU and one is present. No GPU is started to find out."""
        return self.setting != "cpu" and any(map(_is_present, GPUS))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """A context in which the networks that this thread builds or loads go on this device."""
        token = _in_use.set(self)
        try:
            yield
        except RuntimeError as error:  # torch has no narrower class for all that a GPU raises
            if self._found is None or self._found.device == "cpu":
                raise
            _gpus_failed.add(self._found.device)
            raise DeviceError(
                f'The work on "{self._found.device}" failed ({first_sentence(error)}). '
                'If that happens again, set the device to "cpu" in Settings.'
            ) from error
        finally:
            _in_use.reset(token)


def current() -> DeviceChoice:
    """The `DeviceChoice` that is in use, or else one for "auto"."""
    return _in_use.get(DeviceChoice())


def a_gpu_has_failed() -> bool:
    """Whether a GPU has failed in this process, which should then do no more work.

    Most CUDA errors last as long as the process does.
    """
    return bool(_gpus_failed) or any(map(_fault, _gpus_used))


def first_sentence(error: Exception) -> str:
    """The first sentence of an error. torch's messages go on with advice for programmers."""
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")


def _first_that_works() -> FoundDevice:
    why = "PyTorch finds no GPU"
    for gpu in filter(_is_present, GPUS):
        if (fault := _fault(gpu)) is None:
            return FoundDevice(gpu)
        why = f'"{gpu}" does not work with this PyTorch: {fault}'
        logger.warning("The CPU is used, because %s.", why)
    return FoundDevice("cpu", why)


def _named(device: str) -> FoundDevice:
    if device != "cpu" and (
        fault := _fault(device) if _is_present(device) else "PyTorch finds no such GPU"
    ):
        _gpus_failed.add(device)
        raise DeviceError(
            f'The device is set to "{device}", which does not work here ({fault}). Set it to '
            '"auto" or "cpu" in Settings, or install a PyTorch and a driver that suit the GPU.'
        )
    return FoundDevice(device)


def _is_present(gpu: str) -> bool:
    import torch

    if gpu == "mps":
        return torch.backends.mps.is_available()
    # A card whose driver is too old is counted, though it is not "available".
    return torch.cuda.device_count() > 0


def _fault(gpu: str) -> str | None:
    """Test a GPU with a convolution and a matrix product, and return its error, if any.

    A card that the build has no code for is "available", and fails only at its first kernel.
    """
    import torch

    try:
        ones = torch.ones(1, 8, 8, 8, device=gpu)
        maps = torch.nn.functional.conv2d(ones, ones[..., :1, :1]).relu()[0, 0]
        (maps @ maps).sum().item()  # waits for the GPU, which reports its errors late
    except (AssertionError, RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return first_sentence(error) or type(error).__name__
    return None
