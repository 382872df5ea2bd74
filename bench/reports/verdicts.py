"""Says in a sentence which path is fastest for one of the user's own stencils."""

from collections.abc import Sequence

from volkit.bench.harness import noise
from volkit.bench.harness.comparison import is_tie, timed_by_name, times_as_fast
from volkit.bench.harness.report import Result
from volkit.bench.reports.tables import format_share

_ABSENCES = {"wrong": "was wrong", "failed": "failed"}


def path_verdict(results: Sequence[Result]) -> str:
    """Returns the verdict on one workload. A path that fell back counts for nothing in it."""
    timed = timed_by_name(results)
    auto = timed.pop("auto", None)
    if not timed:
        return "no path could be timed."
    best, *others = sorted(timed.values(), key=lambda each: each.seconds or 0)
    leaders = [best.by, *(each.by for each in others if is_tie(best, each))]
    lead = "tie within the spread" if leaders[1:] else "is fastest" if others else "alone ran"
    ratios = [f"{times_as_fast(best, each):.2f} times as fast as {each.by!r}" for each in others]
    share = format_share(best, best.share_of_ceiling or 0)
    parts = [
        f"{', '.join(map(repr, leaders[:-1]))}{' and ' * bool(leaders[1:])}{leaders[-1]!r} {lead}",
        f"{repr(best.by) if leaders[1:] else 'it'} reaches {share} of {best.ceiling}"
        + f", and is {' and '.join(ratios)}" * bool(ratios),
        *(
            f"{each.by!r} {_ABSENCES.get(each.status, 'could not run')}"
            for each in results
            if each.by not in (*timed, "auto")
        ),
    ]
    # "auto" is judged by the result of the path that it chose, as its own would differ only by noise.
    if auto and (chosen := timed.get(auto.chose or "")):
        advice = f", so give path={best.by!r}" * (chosen.by not in leaders)
        if advice and isinstance(times_as_fast(best, chosen), noise.NoisyRatio):
            advice += " if a quieter run agrees"
        parts.append(f"'auto', the default, takes {chosen.by!r}{advice}")
    return f"{'; '.join(parts)}."
