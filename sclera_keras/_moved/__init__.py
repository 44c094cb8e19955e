"""Keeps the first release's module paths importable. Nothing in the package imports through them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType

_PACKAGE = "sclera_keras."

# Each old module, and those that hold its names now.
MOVED: dict[str, tuple[str, ...]] = {
    "evaluation.comparison": ("evaluation.pairs", "reports.pictures"),
    "evaluation.demo": ("reports.demo",),
    "evaluation.masks": ("evaluation.segmentation", "reports.masks"),
    "evaluation.outputs": ("reports.outputs",),
    "evaluation.pictures": ("reports.pictures",),
    "evaluation.plots": ("reports.plots",),
    "evaluation.protection_report": ("reports.protection",),
    "evaluation.score_report": ("evaluation.scores", "reports.scores"),
    "files": ("io.files",),
    "gallery.schemes": ("traits.trait", "traits.sclera"),
    "gallery.store": ("gallery.stores.sqlite",),
    "graph": ("pipeline.graph",),
    "image_ops": ("segmentation.image_ops",),
    "images": ("io.images",),
    "methods": ("pipeline.methods",),
    "parallel": ("io.parallel",),
    "presets": ("pipeline.presets",),
    "recognition": (),
    "recognition.features": ("matching.features",),
    "recognition.fusion": ("traits.fused.fusion",),
    "recognition.geometric": ("matching.geometric",),
    "recognition.keypoints": ("matching.keypoints",),
    "recognition.matchers": ("matching.matchers",),
    "recognition.quality": ("pipeline.quality",),
    "recognition.shortlist": ("matching.shortlist",),
    "recognition.sphere": ("matching.sphere",),
    "tables": ("io.tables",),
    "thresholds": ("metrics.thresholds",),
}

# Names in those modules that have changed too.
RENAMED: dict[str, dict[str, str]] = {
    "evaluation.comparison": {
        "MOST_COMPARED": "evaluation.pairs:MAX_COMPARED",
        "MOST_DRAWN": "evaluation.pairs:MAX_DRAWN",
    },
    "gallery.schemes": {
        "FusedScheme": "traits.fused:FusedV1",
        "PLAIN_SCHEMES": "_moved.by_trait:PLAIN_SCHEMES",
        "PeriocularScheme": "traits.periocular:PeriocularV1",
        "ProtectedScheme": "traits.periocular:ProtectedPeriocularV1",
        "Scheme": "traits:Trait",
        "ScleraScheme": "traits.sclera:ScleraV1",
        "trait_of": "traits:trait_of",
    },
    "recognition.features": {
        "MOST_POINTS": "matching.features:MAX_KEYPOINTS",
    },
    "recognition.fusion": {
        "MOST_POINTS": "traits.fused.fusion:MAX_ADJUSTMENT",
    },
    "recognition.keypoints": {
        "MOST_POINTS": "matching.keypoints:MAX_KEYPOINTS",
    },
    "recognition.matchers": {
        "CHI2": "traits.periocular:CHI2",
        "FUSED": "traits.fused:FUSED",
        "MATCHERS": "_moved.by_trait:MATCHERS",
        "Sample": "traits:Sample",
        "matcher_name": "_moved.by_trait:matcher_name",
    },
    "recognition.sphere": {
        "estimate_turn": "matching.sphere:estimate_gaze",
    },
}


class _MovedModules(MetaPathFinder, Loader):
    """Fills an old module with the very objects of its new home, so that `isinstance` and old pickles hold."""

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        old = fullname.removeprefix(_PACKAGE)
        if not fullname.startswith(_PACKAGE) or old not in MOVED:
            return None
        return ModuleSpec(fullname, self, is_package=not MOVED[old])

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix(_PACKAGE)
        for home in MOVED[old]:
            names = vars(import_module(_PACKAGE + home))
            vars(module).update({name: value for name, value in names.items() if not name.startswith("_")})
        for name, target in RENAMED.get(old, {}).items():
            setattr(module, name, resolve_name(_PACKAGE + target))


def install() -> None:
    """Let `import` find the old paths. It goes first, since an old checkout may have left empty folders behind."""
    sys.meta_path.insert(0, _MovedModules())
