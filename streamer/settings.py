"""A workspace's settings. A preset names a set of values, and any of them can then be changed."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from rapidfuzz import process

from streamer.errors import InputError

Preset = Literal["default", "paper"]
Unknown = Literal["new", "drop", "nearest"]
Device = Literal["auto", "cpu", "cuda"]
NilFeature = Literal["max", "secondiff", "mean", "median", "stdev", "levenshtein", "jaccard"]

BUILT_IN_DETECTORS = ("tagger", "kb")
_MODULE_AND_NAME = re.compile(r"\w+(\.\w+)*:\w+")


class Settings(BaseModel):
    """The settings that a workspace stores. Field names are the keys of a config file, and so are public."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    preset: Preset = "default"
    batch_size: int = Field(32, ge=1, description="Documents in a batch.")
    batch_seconds: float = Field(2, ge=0, le=3600, description="The age at which a live source's batch closes.")
    part_seconds: float = Field(60, ge=0.1, le=86_400, description="The time between two parts for a warehouse.")
    max_queued: int = Field(10_000, ge=1, description="Posted documents that may wait for ingestion.")

    detectors: tuple[str, ...] = Field(BUILT_IN_DETECTORS, min_length=1, description="What finds mentions in raw text.")
    types: tuple[str, ...] = Field((), description="The types of detected mentions to keep; none for all.")
    tagger: str = Field("dslim/distilbert-NER", description="A token classifier: hub name or folder.")
    encoder: str = Field("sentence-transformers/all-MiniLM-L6-v2", description="A bi-encoder: hub name or folder.")
    runtime: Literal["auto", "onnx", "torch"] = Field("auto", description="How models run on a CPU; auto tries int8.")
    min_tagger_score: float = Field(0.7, ge=0, le=1, description="Below it, an unknown name is no entity.")
    unknown: Unknown = Field("new", description="What a mention that is not in the KB becomes.")

    coreference: bool = Field(True, description="Decide a document's mentions of one thing together.")
    window: int = Field(0, ge=0, le=100, description="Words on each side that are encoded with a mention.")
    descriptions: bool = Field(False, description="Dense retrieval and logistic see an entity's description too.")
    retrieval: Literal["hybrid", "lexical", "dense"] = Field("hybrid", description="Where candidates come from.")
    candidates: int = Field(10, ge=1, le=100, description="Candidates from each kind of search.")
    kb_encoding: Literal["auto", "ahead", "on-demand"] = Field(
        "auto", description="When the KB's entities are encoded; auto is on demand for a large KB."
    )
    learn_spellings: bool = Field(True, description="Keep the spellings of KB entities that labels show.")
    decision: Literal["network", "logistic"] = Field("network", description="The ranker and NIL predictor.")
    nil_features: tuple[NilFeature, ...] = Field(("max", "secondiff"), min_length=1, description="Inputs of logistic.")
    clusterer: Literal["pairwise", "greedy-vectors", "greedy-features", "three-step"] = Field(
        "pairwise", description="How a batch's NIL mentions are grouped."
    )
    representation: Literal["spellings", "first", "medoid", "all"] = Field(
        "spellings", description="The vectors that stand for a new entity."
    )
    confirm_after: int = Field(3, ge=1, description="Documents after which a new entity is confirmed.")
    repair: bool = Field(True, description="Fold, merge and split new entities as evidence arrives.")

    device: Device = Field("auto", description="Where models run; auto takes a GPU if torch can use it.")
    stage_timeout: float = Field(600, ge=1, description="Seconds after which a stage counts as hung.")
    encoders: int = Field(0, ge=0, description="The most encoder actors on Ray; 0 for as many as fit.")
    encoder_cpus: int = Field(1, ge=1, description="CPUs, and so threads, of each encoder actor.")
    encoders_per_gpu: int = Field(2, ge=1, description="Encoder actors that share one GPU.")

    @field_validator("detectors", "types", mode="before")
    @classmethod
    def _split_list(cls, value: object) -> object:
        """Take "a, b" for a list, as a flag gives it."""
        return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value

    @field_validator("detectors")
    @classmethod
    def _check_detectors(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in BUILT_IN_DETECTORS and not _MODULE_AND_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not {' or '.join(BUILT_IN_DETECTORS)}, nor of the form MODULE:NAME")
        return tuple(dict.fromkeys(names))

    @classmethod
    def stored(cls, values: Mapping[str, Any]) -> "Settings":
        """Read what a workspace stored. One that is older than a setting goes on as it did without it."""
        return cls.model_validate({"detectors": ("tagger",), "kb_encoding": "ahead", **values})

    @property
    def custom_detectors(self) -> list[str]:
        """The user's own detectors, as MODULE:NAME."""
        return [name for name in self.detectors if name not in BUILT_IN_DETECTORS]

    def linking(self) -> dict[str, Any]:
        """Return the settings that a linker is fitted under, and that come back with it in a rollback."""
        return self.model_dump(
            mode="json", include={"preset", "window", "descriptions", "nil_features", *PRESETS["paper"]}
        )


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "coreference": False,
        "retrieval": "dense",
        "learn_spellings": False,
        "decision": "logistic",
        "clusterer": "three-step",
        "representation": "medoid",
        "repair": False,
    },
}


def revise(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Return `settings` with `changes`. A change of preset is applied first, and resets the values that presets set."""
    values = settings.model_dump()
    if (preset := changes.get("preset", settings.preset)) != settings.preset and str(preset) in PRESETS:
        values = {key: value for key, value in values.items() if key not in PRESETS["paper"]} | PRESETS[preset]
    try:
        return Settings.model_validate(values | dict(changes))
    except ValidationError as error:
        raise InputError("; ".join(dict.fromkeys(map(_explain, error.errors())))) from None


def read_config(path: Path) -> dict[str, Any]:
    """Read and check the settings that a TOML file names."""
    try:
        changes = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        revise(Settings(), changes)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    return changes


def _explain(problem: Mapping[str, Any]) -> str:
    name = str(problem["loc"][0])
    if problem["type"] != "extra_forbidden":
        return f"setting {name} = {problem['input']!r}: {problem['msg'].removeprefix('Value error, ')}"
    if close := process.extractOne(name, list(Settings.model_fields), score_cutoff=75):
        return f"there is no setting {name!r}; did you mean {close[0]!r}?"
    return f"there is no setting {name!r}; the settings are {', '.join(Settings.model_fields)}"
