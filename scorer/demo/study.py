"""How simulated students study, leave, come back and graduate, one term at a time."""

import numpy as np

from scorer.demo.people import PROGRAMMES, Columns, draw_backgrounds

# How one unit of each column moves the log-odds of not coming back after a required term. No other
# column has an effect of its own.
TRUE_EFFECTS = {
    "grade_average": -0.7,
    "attendance": -0.03,
    "days_late": 0.05,
    "fees_overdue": 0.9,
    "work_hours": 0.025,
    "scholarship": -0.5,
    "first_generation": 0.4,
    "dependants": 0.25,
}
INTERCEPT = 1.1
UNITS_TO_GRADUATE = 17
RESULTS = ("units_passed", "grade_average", "attendance", "weekly_logins")
KINDS = ("award", "withdrawn", "transfer", "excluded")
AWARD, WITHDRAWN, TRANSFER, EXCLUDED = range(4)
NO_OUTCOME = NEVER = -1


class Students:
    """Everybody who will ever enrol. `due` is the number of the required term in which each next does."""

    def __init__(self, rng: np.random.Generator, intakes: list[int]) -> None:
        self.rng = rng
        self.due = np.repeat(np.arange(len(intakes)), intakes)
        count = len(self.due)
        self.background, self.traits = draw_backgrounds(rng, count)
        self.programme = rng.integers(len(PROGRAMMES), size=count)
        self.job_hours = np.clip(4 * np.round(2 + 1.5 * self.traits["hardship"] + self._noise(count)), 0, 40)
        self.units = np.zeros(count)

    def required_term(self, number: int) -> Columns:
        """The term's enrolments, with each `student`, the `outcome` that it ended in, and who `stays`."""
        students = np.flatnonzero(self.due == number)
        changing = students[self._happens(0.04, len(students))]
        self.programme[changing] = self.rng.integers(len(PROGRAMMES), size=len(changing))
        term = self._study(students, np.where(self.job_hours[students] >= 20, 4, 5))
        withdraws = self._happens(0.012 + 0.04 * term["fees_overdue"], len(students))
        for name in RESULTS:
            term[name] = np.where(withdraws, np.nan, term[name])
        self.units[students] += np.nan_to_num(term["units_passed"])

        facts = {name: values[students] for name, values in self.background.items()} | term
        log_odds = INTERCEPT + sum(effect * facts[name] for name, effect in TRUE_EFFECTS.items())
        leaves = self.rng.logistic(size=len(students)) < log_odds
        term["outcome"] = np.select(
            [
                withdraws,
                self.units[students] >= UNITS_TO_GRADUATE,
                self._happens(0.008, len(students)),
                self._happens(0.001, len(students)),
            ],
            [WITHDRAWN, AWARD, TRANSFER, EXCLUDED],
            NO_OUTCOME,
        )
        back_in = np.where(
            self._happens(0.3, len(students)), number + self.rng.integers(2, 5, len(students)), NEVER
        )
        self.due[students] = np.select([term["outcome"] != NO_OUTCOME, leaves], [NEVER, back_in], number + 1)
        return term | {"stays": (self.due[students] == number + 1) | (term["outcome"] == AWARD)}

    def summer_before(self, number: int) -> Columns:
        """A few of those due in the next required term take two units first."""
        students = np.flatnonzero((self.due == number) & (self.units > 0))
        students = students[self._happens(0.2, len(students))]
        term = self._study(students, np.full(len(students), 2))
        self.units[students] += term["units_passed"]
        return term | {"outcome": np.full(len(students), NO_OUTCOME)}

    def _study(self, students: np.ndarray, units: np.ndarray) -> Columns:
        count = len(students)
        ability, drive, hardship = (self.traits[name][students] for name in ("ability", "drive", "hardship"))
        effort = drive + 0.5 * self._noise(count)
        grade = np.clip(2.7 + 0.5 * ability + 0.3 * effort + 0.35 * self._noise(count), 0, 4).round(1)
        return {
            "student": students,
            "programme": self.programme[students],
            "units_attempted": units,
            "units_passed": self.rng.binomial(units, 1 / (1 + np.exp(2.6 - 1.8 * grade))),
            "grade_average": grade,
            "attendance": np.clip(80 + 10 * effort + 6 * self._noise(count), 0, 100).round(),
            "weekly_logins": self.rng.poisson(np.exp(1.8 + 0.3 * effort)),
            "days_late": np.clip(-4 - 5 * effort + 7 * self._noise(count), 0, 30).round(),
            "fees_overdue": hardship + self._noise(count) > 1.7,
            "work_hours": self.job_hours[students],
        }

    def _noise(self, count: int) -> np.ndarray:
        return self.rng.standard_normal(count)

    def _happens(self, chance: float | np.ndarray, count: int) -> np.ndarray:
        return self.rng.random(count) < chance
