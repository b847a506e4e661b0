"""`host train` for many sites."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from rodsense.cli.common import number, print_json, print_table, progress_bar
from rodsense.training.options import TrainingOptions


def train_potline_command(
    folders: Sequence[Path], options: TrainingOptions, scheduler: str | None, json: bool
) -> int:
    from rodsense.potline.training import train_potline

    with progress_bar() as progress:
        outcomes = train_potline(folders, options, scheduler, progress)
    failed = sum(outcome.error is not None for outcome in outcomes)
    if json:
        print_json({"sites": [asdict(outcome) | {"attention": outcome.attention} for outcome in outcomes]})
        return int(failed > 0)

    if trained := [outcome for outcome in outcomes if outcome.models]:
        print_table(
            ("Site", "Cell", "Model", ">Samples", ">RMSE", ">Mean's RMSE", "Skill"),
            (
                (
                    str(outcome.site),
                    outcome.cell,
                    model.rod or "cell",
                    str(model.samples),
                    number(model.rmse, 3),
                    number(model.mean_rmse, 3),
                    "yes" if model.has_skill else "no",
                )
                for outcome in trained
                for model in outcome.models
            ),
        )
        print("Errors are in wt%, on held-out samples. Each site's models folder has its report.\n")
    needy = sorted((each for each in outcomes if each.attention), key=lambda each: each.error is None)
    print(
        f"Trained {len(trained)} of {len(outcomes)} sites. Cells that need attention: {len(needy) or 'none'}."
    )
    if needy:
        print_table(
            ("Site", "Cell", "State", "Why"),
            (
                (str(each.site), each.cell, "failed" if each.error else "trained", "\n".join(each.attention))
                for each in needy
            ),
        )
    return int(failed > 0)
