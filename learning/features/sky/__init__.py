"""The sky and non-sky features of ADDL. They need neither torch nor a download."""

from learning.features.sky.backbone import SkyBackbone

__all__ = ["SkyBackbone"]
