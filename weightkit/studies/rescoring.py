"""The records of a study as they would be had another of its scorers come first."""

from collections.abc import Iterable

import attrs

from weightkit.studies.planning.records import Criterion, Outcome, Plan, Score, TaskPlan


def led_by(scorer: str, plan: Plan, outcomes: Iterable[Outcome]) -> tuple[Plan, list[Outcome]]:
    """Return the plan and the outcomes of the tasks that have this scorer, with it in the lead."""
    tasks = [task for task in plan.tasks if scorer in task.scorers]
    positions = {task.name: task.scorers.index(scorer) for task in tasks}
    return (
        attrs.evolve(plan, tasks=tuple(_task_led_by(task, positions[task.name]) for task in tasks)),
        [_outcome_led_by(each, positions[each.task]) for each in outcomes if each.task in positions],
    )


def _task_led_by(task: TaskPlan, position: int) -> TaskPlan:
    others = [Criterion(task.scoring, task.pos_label, task.constant), *task.other_scorers]
    lead = others.pop(position)
    return attrs.evolve(task, **attrs.asdict(lead, recurse=False), other_scorers=tuple(others))


def _outcome_led_by(outcome: Outcome, position: int) -> Outcome:
    if outcome.score is None:
        return outcome
    others = [Score(outcome.score, outcome.left_out, outcome.scored_votes), *outcome.other_scores]
    lead = others.pop(position)
    return attrs.evolve(outcome, **attrs.asdict(lead, recurse=False), other_scores=tuple(others))
