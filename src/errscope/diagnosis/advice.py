"""What to do next: each remedy is tried on the model's own folds, and ranked by its gain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from errscope.diagnosis.classes import HypothesisClass
from errscope.diagnosis.pairing import Pairing, one_point
from errscope.diagnosis.parts import Ranged
from errscope.diagnosis.recipes import Dialect, recipe
from errscope.diagnosis.results import Action, Advice, LearningCurve
from errscope.models.registry import simplicity_rank
from errscope.results import Estimate
from errscope.selection.evaluation import Evaluator
from errscope.selection.scored import Scored, all_scored, best_of, losses_of

_CHEAPEST_FIRST: tuple[Action, ...] = ("simpler_model", "better_optimizer", "richer_model")


@dataclass(frozen=True)
class Adviser:
    evaluator: Evaluator
    pairing: Pairing
    model: Scored
    training_error: float
    known: HypothesisClass
    dialect: Dialect

    def advise(
        self,
        minimizer: Scored | None,
        curve: LearningCurve | None,
        floor: Ranged | None,
        goal: float | None,
    ) -> tuple[Advice, ...]:
        """Best first."""
        advice = self._tried(minimizer) + ([self._more_rows(curve)] if curve else [])
        advice.sort(key=lambda one: -one.gain)
        if floor is None or floor.estimate < self._point / 2:
            return tuple(advice)
        out_of_reach = goal is not None and goal < floor.low
        promising = [one for one in advice if one.helps or one.gain >= self._point]
        if out_of_reach:
            why = "the goal is below the floor, so no model is likely to reach it on these columns"
        elif promising:
            why = "only new information lowers the floor"
        else:
            why = "nothing else was found to help, and only new information lowers the floor"
        columns = Advice(
            "new_features",
            0.0,
            0.0,
            float(floor.estimate),
            "Add columns that tell apart rows which look alike now, or correct doubtful labels.",
            "new columns",
            "not measured",
            out_of_reach or not promising,
            why,
        )
        place = 0 if columns.helps else sum(one.gain > 0 for one in advice)
        return (*advice[:place], columns, *advice[place:])

    @property
    def _point(self) -> float:
        return one_point(self.evaluator.problem.loss)

    def _helps(self, gain: Estimate) -> bool:
        worthwhile = min(self._point / 2, self.model.error / 10)
        return gain.estimate > worthwhile and gain.low > worthwhile / 20

    def _tried(self, minimizer: Scored | None) -> list[Advice]:
        pools: dict[Action, list[Scored]] = {}
        # Where one recipe stands for a whole ladder, it gets the best rung and goes by that.
        by_recipe: dict[str, list[Scored]] = {}
        for other in dict.fromkeys([*all_scored(self.evaluator), minimizer or self.model]):
            # Asked for by name, the ensemble has more members than one that a default fit chose.
            is_chosen_ensemble = other == self.model and other.family.name == "ensemble"
            if (how := self._how(other)) and not is_chosen_ensemble:
                by_recipe.setdefault(how[0], []).append(other)
        for rungs in sorted(by_recipe.values(), key=lambda some: simplicity_rank(some[0].family)):
            best = min(rungs, key=lambda scored: scored.error)
            if self.model not in rungs and (best.predictions != self.model.predictions).any():
                action = self._action(
                    minimizer if minimizer and minimizer in rungs else best, minimizer
                )
                pools.setdefault(action, []).extend(rungs)

        kept: list[tuple[Scored, Advice]] = []
        for action in filter(pools.__contains__, _CHEAPEST_FIRST):
            winner, advice = self._advice_from(action, pools[action])
            for at, (cheaper, its_advice) in enumerate(kept):
                if self._barely_beats(winner, advice, cheaper, its_advice):
                    why = f"the {winner.rung.label} does not do clearly better"
                    kept[at] = cheaper, replace(its_advice, why=why)
                    break
            else:
                kept.append((winner, advice))
        return [advice for _, advice in kept]

    def _action(self, other: Scored, minimizer: Scored | None) -> Action:
        """A model that fits its training rows more closely is richer, or better optimized."""
        model, known = self.model, self.known
        fits_closer = other.training_error is None or other.training_error < self.training_error
        if other == minimizer or (known.holds(other) and fits_closer):
            return "better_optimizer"
        if other.held_out is model.held_out:
            return "richer_model" if other.position > model.position else "simpler_model"
        if known.holds(other) or other.family.name == "majority":
            return "simpler_model"
        if known.kind == "trees" and "max_depth" in other.rung.params:
            return "richer_model"
        return "richer_model" if fits_closer else "simpler_model"

    def _advice_from(self, action: Action, pool: Sequence[Scored]) -> tuple[Scored, Advice]:
        """The gain is lowered by what picking the best of the pool flatters it."""
        comparison = best_of(self.evaluator, pool)
        winner = pool[comparison.winner]
        gain = self.model.error - comparison.error.estimate
        margin = self._margin(self.model, winner)
        how = self._how(winner)
        assert how is not None
        low, high, what = gain - margin, gain + margin, winner.rung.label
        helps = self._helps(Estimate(gain, low, high))
        return winner, Advice(action, gain, low, high, how[0], what, "tried", helps, how_is=how[1])

    def _barely_beats(self, dearer: Scored, its: Advice, cheaper: Scored, rival: Advice) -> bool:
        tolerance = min(self._margin(dearer, cheaper) + self._point / 2, its.gain / 10)
        return rival.helps and 0 <= its.gain - rival.gain <= tolerance

    def _margin(self, first: Scored, second: Scored) -> float:
        evaluator = self.evaluator
        return self.pairing.margin(losses_of(evaluator, first) - losses_of(evaluator, second))

    def _how(self, other: Scored) -> tuple[str, Dialect] | None:
        return recipe(other, self.model, self.evaluator.problem.loss, self.dialect)

    def _more_rows(self, curve: LearningCurve) -> Advice:
        gain, why = curve.gain, ""
        if curve.goal is not None and curve.measured[-1].error.estimate > curve.goal:
            why = "no number of rows is likely to bring this model to the goal"
            if curve.rows_needed:
                why = f"the goal would take about {curve.rows_needed:,} training rows"
        how = f"Label about {len(self.evaluator.problem.data):,} more rows from the same source."
        figures = gain.estimate, gain.low, gain.high
        return Advice(
            "more_rows", *figures, how, "twice the rows", "extrapolated", self._helps(gain), why
        )
