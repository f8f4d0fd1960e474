"""Hundreds of tests make a run for other reasons than its baselines, which would double their time.

As a script, this is the `qkhw` command with brief baselines.
"""


def shorten_baselines(replace=setattr):
    from qkhw.tasks import baselines
    from qkhw.tasks.classical import SETTINGS
    from qkhw.tasks.classification import baselines as classifiers

    for name, count in (("TREES", 3), ("TREES_TO_TUNE", 1), ("BOOSTED_TREES", 10), ("FOLDS", 2)):
        replace(baselines, name, count)
    replace(classifiers, "_LOGISTIC_GRID", [{"C": 1.0}])
    replace(classifiers, "SETTINGS", SETTINGS | {kind: SETTINGS[kind][3:8:3] for kind in ("rbf", "laplace")})


if __name__ == "__main__":
    from qkhw.cli import main

    shorten_baselines()
    main()
