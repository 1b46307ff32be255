"""Improving a ranking member's parameters one at a time, on held-out rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import JsonValue

from app.data.interactions import Interactions
from app.kernels.shared.arrays import Doubles
from app.models.auto.ranking_candidates import FADING, Candidate
from app.models.context import Context
from app.models.contract import Model
from app.models.item_to_item.model import ItemToItem, from_links
from app.models.judging import Exam
from app.models.registry import Spec


@dataclass
class MemberFitter:
    """Fits members to one matrix. Those that differ only in their fading share one set of links."""

    data: Interactions
    kept: list[tuple[Spec, Model[Any]]] = field(default_factory=list)

    @property
    def models(self) -> tuple[Model[Any], ...]:
        return tuple(model for _, model in self.kept)

    def fit(self, spec: Spec, context: Context) -> Model[Any]:
        for known, model in self.kept:
            if isinstance(model, ItemToItem) and _unfaded(known) == _unfaded(spec):
                fading = getattr(spec.parsed, FADING)
                return from_links(model.links, self.data, fading, context.pool, model.notes)
        return spec.train(self.data, context)


def _changed(spec: Spec, name: str, value: JsonValue) -> Spec:
    return Spec(algorithm=spec.algorithm, params={**spec.params, name: value})


def _unfaded(spec: Spec) -> tuple[str, dict[str, JsonValue]]:
    return spec.algorithm, {**spec.params, FADING: None}


def clearly_better(marks: Doubles, than: Doubles) -> bool:
    """By more than the standard error of the users' paired differences."""
    gains = marks - than
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


def climb(
    candidate: Candidate, fitter: MemberFitter, exam: Exam, trials: int, context: Context
) -> tuple[Spec, int]:
    """Keep the best member found within so many trials. Return its spec and the trials used.

    Each parameter moves along its ladder for as long as that is clearly better.
    """

    def attempt(spec: Spec, trial: int) -> tuple[Model[Any], Doubles]:
        share = context.part(trial / (trials + 1), (trial + 1) / (trials + 1))
        model = fitter.fit(spec, share.part(0, 0.5))
        return model, exam.sit(model, share.part(0.5, 1)).ndcg if trials else np.empty(0)

    best, used = candidate.start, 0
    model, marks = attempt(best, 0)
    fitter.kept.append((best, model))
    for name, ladder in candidate.ladders.items():
        start = ladder.index(best.params[name])
        for direction in ladder[start + 1 :], ladder[:start][::-1]:
            if best.params[name] != ladder[start]:
                break
            for value in direction[: trials - used]:
                used += 1
                spec = _changed(best, name, value)
                model, rival_marks = attempt(spec, used)
                if not clearly_better(rival_marks, marks):
                    break
                best, marks, fitter.kept[-1] = spec, rival_marks, (spec, model)
    return best, used
