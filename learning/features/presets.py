"""Short names for the backbones we recommend. Any other timm CNN goes by its timm name."""

PRESETS = {
    "default": "resnet50_clip.openai",
    "fast": "mobilenetv3_large_100.ra_in1k",
}
