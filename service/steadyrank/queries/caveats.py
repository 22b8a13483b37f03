"""What a reader of a selection's q-values should know."""

from collections import Counter

import numpy as np

from steadyrank.model.recipe import Resampling
from steadyrank.notes import note, warn
from steadyrank.operations.renewing import halves_command
from steadyrank.queries.cache.real_scores import has_own_statistic
from steadyrank.queries.cache.shuffled_scores import cut_depth, shuffled_scores
from steadyrank.queries.evidence import Evidence, Tested
from steadyrank.queries.shuffles import for_selection, how_to_shuffle, note_those_left_out
from steadyrank.spelling import command
from steadyrank.store.experiment import stored_test

TINY = (
    "This study has under 100 distinct shuffles, so its q-values are Benjamini and Hochberg's alone. They "
    "hold only as far as the model does."
)

_RUNS_TO_JUDGE_SHUFFLING = 6


def note_caveats(found: Evidence) -> None:
    snapshot = found.snapshot
    if isinstance(found, Tested):
        if not found.shuffles:
            note(TINY)
        return
    is_tested = stored_test.about(snapshot) is not None
    if is_tested and (most := max(found.runs_each)) < len(snapshot):
        note(
            f"The shuffles have {most:,} runs each, and the real outcome {len(snapshot):,}. That is valid, "
            f"but finds little. For more power: {command('shuffle', snapshot.name, by=found.by)}"
        )
    if has_own_statistic(snapshot) and not is_tested and not snapshot.is_past:
        note(
            "These shuffles were stored without the test on all samples, which gives a surer list. "
            f"To select by it: {how_to_shuffle(snapshot)}"
        )
    note_those_left_out(snapshot)
    if found.by == "rank" and found.on_halves is False:
        if isinstance(snapshot.recipe, Resampling):
            halves = halves_command(snapshot, snapshot.recipe)
        else:
            halves = "train each run on half of the samples"
        note(
            "The runs were trained on over half of the samples. A selection by rank is then valid, but finds "
            f"little. For more power: {halves}"
        )
    outside = [each for each in for_selection(snapshot) if each.outside]
    if not outside:
        return
    real = Counter(snapshot.rules_of(snapshot.run_ids)).most_common(1)[0][0]
    rules = Counter(part.result["ranked_by"] for each in outside for part in each.parts)
    if (shuffled := rules.most_common(1)[0][0]) != real:
        warn(
            f"The shuffled runs were ranked by {shuffled}, and the real ones by {real}. "
            "The q-values hold only if both were made in the same way."
        )
    if _look_shuffled_anew(found):
        warn(
            "The runs of a shuffle agree no more than unrelated lists do. If the outcome was shuffled anew "
            "for each run, the q-values are far too low: shuffle it once, and repeat all the runs on that."
        )


def _look_shuffled_anew(found: Evidence) -> bool:
    """Runs on one shuffle share samples, so their mean ranks vary more than those of independent lists."""
    runs, p = np.array(found.runs_each), found.snapshot.universe or 0
    depths = np.concatenate([each.depths or [p] for each in for_selection(found.snapshot)])
    depth = int(np.minimum(depths, min(cut_depth(found.snapshot), p)).mean())
    if runs.min() < _RUNS_TO_JUDGE_SHUFFLING or depth * runs.min() < 200:
        return False
    of_one_list = np.var(np.append(np.arange(1, depth + 1), np.full(p - depth, p + 1)))
    return bool(np.median(shuffled_scores(found.snapshot, "rank").var(axis=1) * runs) < 1.1 * of_one_list)
