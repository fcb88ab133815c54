"""Why samplers fail, counted by cause."""

from collections import Counter, defaultdict

_SUBJECTS_SHOWN, _CAUSES_SHOWN = 8, 3


class Failures:
    def __init__(self) -> None:
        self.causes: dict[str, Counter[str]] = defaultdict(Counter)
        """For each subject, such as `left reaching cup`, its failed attempts."""
        self.successes: Counter[str] = Counter()

    def note(self, subject: str, cause: str | None) -> bool:
        """Count an attempt. It has succeeded if there is no cause, which is returned."""
        if cause is None:
            self.successes[subject] += 1
        else:
            self.causes[subject][cause] += 1
        return cause is None

    def __str__(self) -> str:
        """The subjects that succeed least often, with their usual causes."""
        lines = []
        subjects = sorted(self.causes, key=lambda own: self.successes[own] / self.causes[own].total())
        for subject in subjects[:_SUBJECTS_SHOWN]:
            failed = self.causes[subject].total()
            usual = ", ".join(
                f"{cause} ({n})" for cause, n in self.causes[subject].most_common(_CAUSES_SHOWN)
            )
            lines.append(f"{subject} failed {failed} of {failed + self.successes[subject]} times: {usual}")
        return "\n".join(lines)
