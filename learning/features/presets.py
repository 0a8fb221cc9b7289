"""Short names for the backbones we recommend. Any other timm CNN goes by its timm name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    """
    Attributes:
        caption: For the person who chooses.
        network: Its name in timm, if it is a CNN.
        compile_from: With so many images, compiling it for a CPU saves more time than it takes.
        whole_map: It gives the map before its last pooling, and all its channels are kept.
    """

    caption: str
    network: str | None = None
    compile_from: int | None = None
    whole_map: bool = False


PRESETS = {
    "default": Preset(
        "CLIP's ResNet-50. It needs the fewest labels, and reads the attributes' names. "
        "A download of 408 MB.",
        "resnet50_clip.openai",
        compile_from=300,
    ),
    "fast": Preset(
        "MobileNetV3. About ten times as fast, but it needs many more labels. A download of 22 MB.",
        "mobilenetv3_large_100.ra_in1k",
        compile_from=1000,
    ),
    "paper": Preset(
        "The CNN-RNN paper's VGG16, for comparison. Slow without a GPU. A download of 553 MB.",
        "vgg16.tv_in1k",
        compile_from=300,
        whole_map=True,
    ),
    "sky": Preset("The ADDL paper's features of the sky and the rest. Weaker, but no download."),
    "halves": Preset("How dark the top and the bottom half are. For comparison only."),
}


def preset_of(name: str) -> Preset:
    """By its short name or its network's. Any other name is taken for a CNN in timm."""
    named = (preset for short, preset in PRESETS.items() if name in (short, preset.network))
    return next(named, Preset("A CNN from timm.", name))
