"""Our selectors beside scikit-activeml's, on the same features and with the same model.

    python -m benchmarks.methods.selectors FOLDER... --cache FOLDER

The model is the default one without its head.
"""

import pandas as pd

from benchmarks.methods import protocol, sets
from benchmarks.methods.rivals import RIVALS
from learning.selectors.addl import Addl
from learning.selectors.registry import SELECTORS

CONTENDERS = {**SELECTORS, "addl without DPL": Addl(dpl_share=0), **RIVALS}


def main() -> None:
    parser = sets.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    options, points = parser.parse_args(), []
    for folder in options.folders:
        images = sets.ImageSet(folder, options.cache)
        for seed in options.seeds:
            pool, _ = images.split(seed)
            learn = protocol.quick_learner(images, pool, seed, images.features, images.names)
            for name in options.only:
                steps = protocol.rounds(images, pool, learn, CONTENDERS[name], seed)
                points += [p | {"selector": name} for p in protocol.curve(images, steps, seed)]

    table = pd.DataFrame(points).query("labels >= 100")
    table = pd.concat([table, table.assign(set="all")])
    print("Macro-F1, mean over 100 to 400 labels, ± standard deviation over seeds")
    print(protocol.with_spread(table, ["selector"], "set"))
    means = table.query("set == 'all'").groupby(["seed", "selector"]).macro_f1.mean().unstack()
    leads = means.rsub(means[next(iter(options.only))], axis=0)
    print("\nLead of the first selector, paired by seed")
    print(pd.DataFrame({"mean": leads.mean(), "standard error": leads.sem()}).round(4))


if __name__ == "__main__":
    main()
