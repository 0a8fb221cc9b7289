"""Images coming in from folders, zips and tars.

`adding` checks an import and runs it. `sources` lists its files, `known_files` tells what each
holds, and `pipeline` takes them in by batches: `storage` writes their files, and `committing` their
rows. `relinking` looks after linked originals, and `pictures` reads images without importing them.
`redrawing` replaces the display copies that an earlier version got wrong.
"""

from annotator.intake.images.importer import add_images
from annotator.intake.images.report import ImageReport

__all__ = ["ImageReport", "add_images"]
