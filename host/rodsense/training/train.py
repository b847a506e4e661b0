"""Trains a site's models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rodsense.errors import RodsenseError
from rodsense.lab import LabResults, read_sheets
from rodsense.learning.folds import Fold
from rodsense.learning.learners import learner_name
from rodsense.learning.skill import beats_mean
from rodsense.progress import Progress, no_progress
from rodsense.series import Floats, Minutes
from rodsense.signals import load_minutes
from rodsense.site import Site
from rodsense.times import format_time
from rodsense.training.advice import clock_warning, skill_advice
from rodsense.training.examples import FEWEST_SAMPLES, Examples, Mask, make_examples
from rodsense.training.fitting import learner_inputs, site_learner, with_band
from rodsense.training.linear import CLOCK_SHIFTS_S, clock_offset_s, outliers
from rodsense.training.models import SiteModel, model_path, next_time_utc_s
from rodsense.training.options import DEFAULT_OPTIONS, Inputs, TrainingOptions
from rodsense.training.packing import make_image, quantising_error_wt_pct
from rodsense.training.parts import FEATURE_NAMES, estimates
from rodsense.training.recording import join_rods
from rodsense.training.result import ModelTraining, Replayed, SampleNote, Score, SiteTraining
from rodsense.training.validation import CLEARLY_BETTER, Validation, later_folds, validate
from rodsense_core.features import ANODE_EFFECT_V, HISTORY_MIN, LINE_OFF_V, MAX_WINDOW_MIN, ROD_CURRENT
from rodsense_core.minute import MINUTE_S

MAX_SAMPLES = 20_000
FEWEST_FOR_A_ROD = 40
RICHEST_FIRST: tuple[Inputs, ...] = ("cell", "board", "paper")


def site_examples(
    site: Site, lab: LabResults, options: TrainingOptions, progress: Progress = no_progress
) -> Examples:
    if not MINUTE_S <= options.window_s <= MAX_WINDOW_MIN * MINUTE_S:
        raise RodsenseError(f"The window must be from 1 to {MAX_WINDOW_MIN} minutes. Try --window 5min.")
    rods = site.select(options.rod)
    samples = [each for each in lab.samples if options.rod is None or each.rod in (None, rods[0].name)]
    if not samples:
        raise RodsenseError(f"Every lab sample names another rod than {options.rod}. Leave out --rod.")
    if len(samples) > MAX_SAMPLES:
        raise RodsenseError(
            f"There are {len(samples):,} lab samples, and training takes {MAX_SAMPLES:,}. Name the recent "
            "sheets."
        )
    start_s, end_s = samples[0].utc_s - HISTORY_MIN * MINUTE_S, samples[-1].utc_s + float(CLOCK_SHIFTS_S[-1])

    def read(done: int) -> tuple[str, Minutes]:
        progress("Reading the recording", done, len(rods))
        return rods[done].name, load_minutes(site, rods[done].name, start_s, end_s)

    recording = join_rods(map(read, range(len(rods))))
    volts = recording.minutes.cell_voltage_v
    if not len(volts):
        first, last = (format_time(samples[at].utc_s, site.timezone) for at in (0, -1))
        raise RodsenseError(
            f"No cell voltage is stored for the time of the lab samples, {first} to {last}. Check the "
            "sheet's dates with `host lab`, and fetch that period with `host record` or `host import`."
        )
    if np.ptp(volts) == 0 or not LINE_OFF_V < np.median(volts) < ANODE_EFFECT_V:
        raise RodsenseError(
            f"The stored cell voltage {'is always' if np.ptp(volts) == 0 else 'lies around'} "
            f"{np.median(volts):.3f} V, which is not a running cell's. Check the voltage leads, or the "
            "imported column and its unit."
        )
    progress("Following the signals", 0, 1)
    return make_examples(recording, samples, round(options.window_s / MINUTE_S), site.timezone)


def allowed_inputs(examples: Examples, wanted: Inputs | None) -> list[Inputs]:
    """The input sets to score: the wanted or richest one, and those below it."""
    if np.ptp(examples.y) == 0:
        raise RodsenseError(
            f"Every lab sample reads {examples.y[0]:g} wt%, so there is nothing to learn. "
            "Check with `host lab` that the right column is read."
        )
    asked = RICHEST_FIRST[RICHEST_FIRST.index(wanted or "cell") :]
    allowed = [inputs for inputs in asked if examples.usable(inputs).sum() >= FEWEST_SAMPLES]
    if "paper" in allowed and np.ptp(current_a := examples.x[examples.usable("paper"), ROD_CURRENT]) < 1e-6:
        if wanted == "paper":
            raise RodsenseError(
                f"The rod current is {current_a[0]:.0f} A at every sample, so the paper's model cannot use "
                "it. Check the imported column, or leave out --inputs."
            )
        allowed.remove("paper")
    if not allowed or (wanted and wanted not in allowed):
        inputs = wanted or "board"
        reason = Counter(note.reason for note in examples.unusable(inputs)).most_common(1)[0][0]
        raise RodsenseError(
            f"Only {examples.usable(inputs).sum()} of {len(examples.y)} lab samples can be used with the "
            f"`{inputs}` inputs, and training needs {FEWEST_SAMPLES}. The commonest cause: {reason}. Record "
            f"or import what is missing, {'leave out --inputs' if wanted else 'or take more samples'}."
        )
    return allowed


def _choose(validation: Validation, sets: Sequence[Inputs]) -> Inputs:
    """A poorer set has to be clearly better, since a richer one also copes with what the samples missed."""
    chosen = sets[0]
    for inputs in sets[1:]:
        clear_rmse = CLEARLY_BETTER * validation.held_out(chosen).rmse
        if inputs in validation.fits and validation.held_out(inputs).rmse < clear_rmse:
            chosen = inputs if validation.has_skill(inputs) else chosen
    return chosen


def _beats_the_cells(own: Validation, cell: Validation, inputs: Inputs) -> bool:
    held_out = own.held_out(inputs)
    rival = cell.predictions[inputs][own.used & (own.strays == 0)]
    folds = [Fold(train, test[np.isfinite(rival[test])]) for train, test in held_out.folds]
    return beats_mean(replace(held_out, mean_predictions=rival, folds=folds), ordered=False)


def _finish(
    site: Site, validation: Validation, inputs: Inputs, rod: str | None, path: Path, run: "_Run"
) -> tuple[SiteModel, ModelTraining]:
    examples, held_out = validation.examples, validation.held_out(inputs)
    main = with_band(validation.fits[inputs], validation.band_wt_pct(inputs))
    parts = [main.part]
    if inputs == "cell" and "board" in validation.fits:
        band_wt_pct = max(validation.band_wt_pct("board"), main.part.band_wt_pct)
        parts.append(with_band(validation.fits["board"], band_wt_pct).part)
    observers = np.column_stack([main.weights, examples.observers]) if len(main.weights) else np.empty((0, 0))
    packed = make_image(examples.calibration, observers, parts)
    kept = validation.used & (validation.strays == 0)
    values = main.values(examples.x[kept], examples.margins[examples.rows[kept]])
    has_skill = validation.has_skill(inputs)
    advice = "" if has_skill else skill_advice(validation, inputs, run.clock_is_off)
    model = SiteModel(
        path=path,
        cell=site.cell,
        rod=rod,
        inputs=inputs,
        learner=run.learner,
        has_skill=has_skill,
        advice=advice,
        rmse=held_out.rmse,
        mean_rmse=held_out.mean_rmse,
        made_utc_s=run.made_utc_s,
        trained_until_utc_s=float(examples.utc_s[kept][-1]),
        calibration=examples.calibration,
        observers=observers,
        parts=parts,
        packed=packed,
    )
    names = [
        name for name in ("mean", "paper", "board", "observer", "cell") if name in validation.predictions
    ]
    scored = {name: validation.held_out(name) for name in names}
    course = examples.course
    replayed = estimates(parts, main.values(course.values, examples.margins), course.status)
    return model, ModelTraining(
        path=path,
        rod=rod,
        rods=list(examples.recording.currents),
        signals_sha256=examples.signals_sha256(),
        inputs=inputs,
        input_names=[FEATURE_NAMES[feature] for feature in main.part.features],
        learner=run.learner,
        utc_s=examples.utc_s[kept],
        held_out=held_out,
        scores=[Score(name, each.rmse, each.fold_rmse) for name, each in scored.items()],
        tuning=main.tuning,
        centres=main.part.network.nodes,
        band_wt_pct=main.part.band_wt_pct,
        fallback_band_wt_pct=parts[1].band_wt_pct if parts[1:] else None,
        has_skill=has_skill,
        advice=advice,
        outliers=[
            examples.note(at, f"{abs(off):.2f} wt% {'above' if off > 0 else 'below'} what the others suggest")
            for at, off in enumerate(validation.strays.tolist())
            if off and validation.used[at]
        ],
        image_bytes=len(packed) if packed else None,
        quantising_error_wt_pct=quantising_error_wt_pct(packed, parts, values) if packed else None,
        replayed=Replayed(examples.recording.minutes.utc_s, *replayed),
    )


@dataclass(frozen=True)
class _Run:
    learner: str
    made_utc_s: float
    clock_is_off: bool


def _rods_with_samples(examples: Examples, inputs: Inputs) -> dict[str, Mask]:
    """Those with enough samples for a model, unless they are nearly all the cell's anyway."""
    usable, named = examples.usable(inputs), np.array([sample.rod or "" for sample in examples.samples])
    rods, counts = np.unique(named[usable], return_counts=True)
    enough = (counts >= FEWEST_FOR_A_ROD) & (counts < 0.9 * usable.sum()) & (rods != "")
    return {rod: named == rod for rod in rods[enough].tolist()}


def train_site(
    site: Site,
    sheets: Sequence[Path] = (),
    options: TrainingOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> SiteTraining:
    """Train and save the cell's model, and one for each rod whose own samples beat it."""
    name = learner_name(options.learner)
    lab = read_sheets(site, sheets, options.reading)
    examples = site_examples(site, lab, options, progress)
    sets, learner = allowed_inputs(examples, options.inputs), site_learner(name)
    offset_s = clock_offset_s(examples)
    run = _Run(name, next_time_utc_s(site), offset_s is not None)

    validation = validate(examples, np.ones(len(examples.y), bool), sets, learner, progress)
    inputs = options.inputs or _choose(validation, sets)
    rod = options.rod and site.select(options.rod)[0].name
    made = [_finish(site, validation, inputs, rod, options.out or model_path(site, rod, run.made_utc_s), run)]
    for own_rod, own in ({} if rod else _rods_with_samples(examples, inputs)).items():
        theirs = validate(examples, own, sets[sets.index(inputs) :], learner, progress)
        if theirs.has_skill(inputs) and _beats_the_cells(theirs, validation, inputs):
            path = model_path(site, own_rod, run.made_utc_s, options.out)
            made.append(_finish(site, theirs, inputs, own_rod, path, run))
    for model, _ in made:
        model.save()
    unread = [
        SampleNote(f"{each.place} row {each.row}", np.nan, np.nan, each.reason) for each in lab.rejected
    ]
    return SiteTraining(
        models=[training for _, training in made],
        sheets=lab.files,
        options=options,
        unused=unread + examples.unusable(sets[0]),
        clock_offset_s=offset_s,
        warnings=[] if offset_s is None else [clock_warning(offset_s)],
    )


@dataclass(frozen=True)
class SiteFolds:
    """For comparing learners: `xs[k]` is every sample's inputs, as learnt from `folds[k].train` alone."""

    y: Floats
    folds: list[Fold]
    xs: list[Floats]
    names: list[str]
    inputs: Inputs


def site_folds(
    site: Site, sheets: Sequence[Path] = (), options: TrainingOptions = DEFAULT_OPTIONS
) -> SiteFolds:
    """The samples and folds of `train_site`'s first model, without the outliers."""
    examples = site_examples(site, read_sheets(site, sheets, options.reading), options)
    inputs = allowed_inputs(examples, options.inputs)[0]
    usable = examples.usable(inputs)
    usable &= outliers(examples, np.flatnonzero(usable)) == 0
    kept, folds = np.flatnonzero(usable), later_folds(examples, usable, inputs)
    learnt = [learner_inputs(examples, inputs, fold.train) for fold in folds]
    return SiteFolds(
        y=examples.y[kept],
        folds=[Fold(*(np.searchsorted(kept, part) for part in fold)) for fold in folds],
        xs=[values[kept][:, features] for features, values, _, _ in learnt],
        names=[FEATURE_NAMES[feature] for feature in learnt[0][0]],
        inputs=inputs,
    )
