"""The backbones, which turn pictures into features. `registry.py` lists them."""
