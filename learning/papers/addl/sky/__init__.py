"""The sky and non-sky features of ADDL. They need neither torch nor a download."""

from learning.papers.addl.sky.backbone import SkyBackbone

__all__ = ["SkyBackbone"]
