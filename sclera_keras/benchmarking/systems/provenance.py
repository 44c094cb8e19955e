"""Where a preset's stage came from, in the words of a report."""

import json
from collections.abc import Sequence

from sclera_keras.benchmarking.bench import Bench
from sclera_keras.benchmarking.systems.shipped import Source, sources_of
from sclera_keras.benchmarking.systems.system import Card, System
from sclera_keras.errors import InputError
from sclera_keras.io.tables import Table
from sclera_keras.pipeline.graph.own_models import GIVEN_SCALING
from sclera_keras.pipeline.presets import STAGES, Preset, shipped_presets
from sclera_keras.pipeline.settings import SIZE_SETTING
from sclera_keras.training.parts import split_file


def card_of(bench: Bench, system: System, preset: Preset, stages: Sequence[str], origin: str = "") -> Card:
    """Describe a `system` that is these `stages` of a `preset`. The last stage gives its input and default origin."""
    stage = stages[-1]
    network = preset.networks[stage]
    rows, columns = getattr(preset.settings, SIZE_SETTING[stage])
    view = f"{rows}×{columns}"
    if stage == "vessels":
        view = f"patches of {view}" if preset.settings.tracing == "patches" else "the window around the iris"
    given = f"{view}, scaled {network.arguments.get('scaling', GIVEN_SCALING[stage])}"
    # An earlier stage shapes what this one is given, so what it learned from counts too.
    involved = STAGES[: STAGES.index(stage) + 1]
    shipped = {each: sources_of(preset.networks[each], each) for each in involved}
    sources = list(dict.fromkeys(source for each in shipped.values() for source in each or ()))
    origin = origin or _origin_of(preset, stage)
    if shipped[stage] is not None:
        origin = f"as shipped; it learned from {_in_words(sources)}"
    elif any(each is not None for each in shipped.values()):
        origin += f"; its shipped stages learned from {_in_words(sources)}"
    return Card.of(
        system,
        origin,
        parameters=sum(preset.networks[each].parameters for each in stages) or None,
        input="" if network.classical else given,
        warning=_leak_in(bench, preset, involved, sources),
    )


def _origin_of(preset: Preset, stage: str) -> str:
    network = preset.networks[stage]
    run = preset.folder and preset.folder / f"{stage}_run.json"
    if run and run.is_file():
        return f"trained by you, for {json.loads(run.read_bytes())['steps']:,} steps"
    if network.classical:
        settings = ", ".join(f"{name} {value:g}" for name, value in network.arguments.items())
        if not settings:
            return "it does not learn"
        return (
            f"{'tuned by you' if preset.folder and preset.name not in shipped_presets() else 'as shipped'}: {settings}"
        )
    return "your own"


def _in_words(sources: Sequence[Source]) -> str:
    return ", ".join(["rendered eyes", *(source.name for source in sources)])


def _leak_in(bench: Bench, preset: Preset, stages: Sequence[str], sources: Sequence[Source]) -> str:
    """A warning if these `stages` met a test subject: in a shipped network's `sources`, or in the split of `train`."""
    trained: set[str | None] = set()
    validated: set[str | None] = set()
    for source in () if bench.is_rendered else sources:
        trained |= source.subjects_among(bench.split.test, source.trained)
        validated |= source.subjects_among(bench.split.test, source.validated)
    subject_of = {record.name_below(bench.root): record.subject for record in bench.records}
    for stage in stages if preset.folder else ():
        try:
            rows = Table(split_file(preset.folder, stage)).columns("path", "part")  # type: ignore[arg-type]
            trained |= {subject_of.get(row["path"].removeprefix("./")) for _, row in rows if row["part"] != "test"}
        except InputError:
            continue
    tested = {record.subject for record in bench.split.test}
    leaks = {"learned from": trained & tested, "was validated on": validated - trained}
    counts = [f"{verb} {len(seen)} of the test subjects" for verb, seen in leaks.items() if seen]
    return f"by their file names, it {', and '.join(counts)} ({len(tested)} in all)" if counts else ""
