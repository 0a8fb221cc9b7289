import subprocess
import sys
from pathlib import Path

import learning

TORCH_FREE = [
    "learning.features.cache",
    "learning.features.presets",
    "learning.features.projection",
    "learning.metrics",
    "learning.models.dpl",
    "learning.models.targets",
    "learning.selectors.registry",
]


def test_what_the_web_process_imports_leaves_torch_unloaded():
    script = f"import sys, {', '.join(TORCH_FREE)}; sys.exit('torch' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", script], cwd=Path(learning.__path__[0]).parent, check=True
    )
