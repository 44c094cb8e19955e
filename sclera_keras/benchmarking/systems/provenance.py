"""Where a preset's stage came from, in the words of a report."""

import json
from collections.abc import Sequence

from sclera_keras.benchmarking.bench import Bench
from sclera_keras.benchmarking.systems.system import Card, System
from sclera_keras.errors import InputError
from sclera_keras.io.tables import Table
from sclera_keras.pipeline.graph.own_models import GIVEN_SCALING
from sclera_keras.pipeline.presets import STAGES, Preset, shipped_presets
from sclera_keras.pipeline.settings import SIZE_SETTING


def card_of(bench: Bench, system: System, preset: Preset, stages: Sequence[str], origin: str = "") -> Card:
    """Describe a `system` that is these `stages` of a `preset`. The last stage gives its input and default origin."""
    stage = stages[-1]
    network = preset.networks[stage]
    rows, columns = getattr(preset.settings, SIZE_SETTING[stage])
    view = f"{rows}×{columns}"
    if stage == "vessels":
        view = f"patches of {view}" if preset.settings.tracing == "patches" else "the window around the iris"
    given = f"{view}, scaled {network.arguments.get('scaling', GIVEN_SCALING[stage])}"
    return Card.of(
        system,
        origin or _origin_of(preset, stage),
        parameters=sum(preset.networks[each].parameters for each in stages) or None,
        input="" if network.classical else given,
        warning=_leak_in(bench, preset),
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
    is_shipped = any(Preset.load(name).networks[stage].digest == network.digest for name in shipped_presets())
    return "as shipped, and not trained on these data" if is_shipped else "your own"


def _leak_in(bench: Bench, preset: Preset) -> str:
    """A warning if the preset learned from a test subject, going by the split that `train` left beside it."""
    subject_of = {record.name_below(bench.root): record.subject for part in bench.split for record in part}
    seen = set()
    for stage in STAGES if preset.folder else ():
        try:
            rows = Table(preset.folder / f"{stage}_split.csv").columns("path", "part")  # type: ignore[operator]
            seen |= {subject_of.get(row["path"].removeprefix("./")) for _, row in rows if row["part"] != "test"}
        except InputError:
            continue
    leaked = seen & {record.subject for record in bench.split.test}
    return f"by their file names, it learned from {len(leaked)} of the test subjects" if leaked else ""
