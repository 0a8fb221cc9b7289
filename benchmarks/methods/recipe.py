"""What the default recipe learns from 50 to 400 labels, with `addl` and with random picks.

python -m benchmarks.methods.recipe FOLDER... --cache FOLDER
"""

import pandas as pd

from benchmarks.methods import protocol, sets
from learning.selectors.registry import SELECTORS


def main() -> None:
    options, points = sets.parser(__doc__).parse_args(), []
    for folder in options.folders:
        images = sets.ImageSet(folder, options.cache)
        for seed in options.seeds:
            (pool, _), learn = images.split(seed), protocol.learner(images, seed)
            chosen = protocol.rounds(images, pool, learn, SELECTORS["addl"], seed)
            # Random picks need no model in between, and the pool is in random order.
            drawn = (
                protocol.RoundResult(pool[:n], learn(pool[:n], pool[n:])[1])
                for n in (100, 200, 400)
            )
            for selector, steps in (("addl", chosen), ("random", drawn)):
                points += [p | {"selector": selector} for p in protocol.curve(images, steps, seed)]
            print(images.name, "seed", seed, "is done", flush=True)

    table = pd.DataFrame(points).query("labels in (100, 200, 250, 400)")
    for figure in ("macro_f1", "calibration_error", "all_right"):
        print(f"\n{figure}, mean ± standard deviation over seeds")
        print(protocol.with_spread(table, ["set", "selector"], "labels", figure))
    f1 = table.set_index(["selector", "labels", "set", "seed"]).macro_f1.sort_index()
    print("\naddl at 250 labels less random at 400, paired by seed")
    print((f1["addl", 250] - f1["random", 400]).groupby("set").agg(["mean", "sem"]).round(4))


if __name__ == "__main__":
    main()
