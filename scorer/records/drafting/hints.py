"""What a header's words suggest about its column. A hint is a whole word, or its start where it ends in *."""

import re
import unicodedata


def words(header: str) -> str:
    """In lower case with single spaces, split at capitals and digits: "HSGpa_Year1" gives "hs gpa year 1"."""
    plain = unicodedata.normalize("NFKD", header).encode("ascii", "ignore").decode()
    return " ".join(re.findall(r"\d+|[A-Z]+(?![a-z])|[A-Za-z][a-z]*", plain)).lower()


class Hint:
    def __init__(self, terms: str) -> None:
        choices = "|".join(term.replace("*", r"\w*").replace("_", " ?") for term in terms.split())
        self.pattern = re.compile(rf"\b(?:{choices})\b")

    def __call__(self, header: str) -> bool:
        return self.position(header) >= 0

    def position(self, header: str) -> int:
        """Where its last word is, or -1. Stray capitals, as in "NationalITy", are allowed for."""
        found = (match for text in (header, header.lower()) for match in self.pattern.finditer(words(text)))
        return max((match.start() for match in found), default=-1)


# Never stored, however few values they have.
SECRET = Hint("ssn social_security* social_insurance national_id national_insurance passport* password* iban")
IDENTIFIER = Hint("id ids guid uuid pidm emplid mcid key unnamed row login user_name net_id nif")
CONTACT = Hint("e_mail* phone* telephone mobile address* street account_no account_number")
NAME = Hint("name* surname* forename* first_name last_name full_name nome nombre")
WHOLE_NAME = re.compile(r"(student |pupil |learner )?(full |display |preferred )?name|fullname|nome|nombre")
BIRTH_DATE = Hint("dob birth_date date_of_birth birthday")
PLACE = Hint("zip* post_code postal* high_school neighbo*")
WRITTEN_BY_STUDENT = Hint("survey* answer* essay* feedback statement* reflection* response* motivation")

MEASURE = Hint(
    "age grade* mark marks score* gpa* average avg mean rate ratio percent* pct count total num_of "
    "number_of unit units credit* hour* hrs point* days weeks minute* time times order rank* amount "
    "income balance absence* distance failure* visit* login* click* sat act exam* quiz* assignment* "
    "test* years"
)
CODE = Hint(
    "code* cd id status mode type kind category course programme program* major* cip* occupation* "
    "job* qualification* nationalit* nacionalit* countr* region* count(y|ies) state campus* school* "
    "faculty department* dept college section* group* race ethnic* gender sex marital religio* "
    "language route degree* subject*"
)

PROTECTED = Hint(
    "gender* sex sexual* genero sexo race racial ethnic* hispanic minority urm indigenous aboriginal "
    "caste nationalit* nacionalid* nacionalit* citizen* international immigra* visa place_of_birth "
    "placeofbirth birth* age idade edad marital married pregnan* disab* special_needs sen religio* "
    "veteran*"
)
FAMILY = Hint(
    "mother* father* parent* guardian* famil* fam fam(size|sup|rel) sibling* household medu fedu mjob "
    "fjob pstatus relation first_gen*"
)
PRIVATE = Hint("health* medical* romantic alcohol* dalc walc drug* counsel* smok* incarcerat*")
BRANCHES = {
    "demographic": PROTECTED,
    "family": FAMILY,
    "personal": PRIVATE,
    "socioeconomic": Hint(
        "debt* tuition fee fees scholar* aid pell loan* bursar* income balance financ* employ* unemploy* "
        "inflation gdp work* housing displaced commut* internet address residen*"
    ),
    "admission": Hint(
        "admi* application* entry entrance previous prior high_school hs sat act placement transfer*"
    ),
    "engagement": Hint(
        "attend* absen* login* click* visit* view* discuss* forum* lms vle raised* hand* activit* librar* "
        "particip* engage* study_time survey* announce* tutor*"
    ),
    "academic": Hint(
        "grade* mark marks score* gpa* unit units credit* hour* exam* quiz* assignment* test* midterm "
        "pass* fail* course* program* major* cip* level standing subject* topic stage* section* semester "
        "school* g_[1-9] withdr*"
    ),
}
PROGRAMME = Hint("programme* program* major* cip* course degree_program* topic plan")

# These tell of the student's ending, unless they are about the time before entry.
ENDING = Hint(
    "drop_out* dropped_out withdrawal* withdrawn_on graduat* exit* leave leaving left outcome* retained "
    "retention persist* final degree_award* conferr* completion_date "
    "(time|years?)_to transferred_out transfer_out"
)
BEFORE_ENTRY = Hint(
    "high_school hs secondary previous prior entry entrance admi* transfer* mother* father* parent*"
)
# In a file of students, these are today's values, which past examples must not see.
RUNNING_TOTAL = Hint(
    "gpa* cum cumul* current* latest last recent "
    "other_inst* status standing earned completed total active balance debt*"
)
UNDATED = Hint("debt* tuition* fee fees balance arrears hold holds absences")
KNOWN_AT_TERM_START = Hint(
    "programme* program* major* cip* campus* faculty department* college mode full_time part_time "
    "coop plan residen*"
)
SUCCESSES = Hint("passed approved earned completed")
ATTEMPTS = Hint("enrolled attempt* taken registered")

ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4"}
PERIODS = {
    "sem": "semester",
    "s": "semester",
    "t": "term",
    "yr": "year",
    "y": "year",
    "wk": "week",
    "g": "period",
}
PERIOD = "semester|sem|trimester|quarter|term|period|year|yr|week|wk|month"
NUMBERED_PERIOD = re.compile(
    rf"\b(?P<before>\d\d?) (?:st|nd|rd|th) (?P<first>{PERIOD})\b"
    rf"|\b(?P<second>{PERIOD}|[gsty]) (?P<after>\d\d?)\b"
)
# Roughly, so that periods of different lengths fall in order.
WEEKS = {
    "week": 1,
    "month": 4,
    "period": 12,
    "quarter": 12,
    "trimester": 14,
    "term": 16,
    "semester": 18,
    "year": 40,
}


def period_of(header: str) -> tuple[int, str] | None:
    """When a column is known, in weeks from entry, and a name for that checkpoint."""
    text = re.sub(r"\b(first|second|third|fourth)\b", lambda found: f"{ORDINALS[found[1]]} th", words(header))
    if found := NUMBERED_PERIOD.search(text):
        unit, number = found["first"] or found["second"], int(found["before"] or found["after"])
        unit = PERIODS.get(unit, unit)
        return (WEEKS[unit] * number, f"{unit}_{number}") if number else None
    return (8, "midterm") if re.search(r"\bmid ?term", text) else None
