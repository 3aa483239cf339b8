"""What a header's words suggest about its column."""

import re
import unicodedata

PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "\u0131": "i", "ł": "l", "Ł": "L", "ø": "o", "Ø": "O", "đ": "d", "æ": "ae", "Æ": "AE"}
)
WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Za-z][a-z]*|[^\W\d_A-Za-z]+")


def unaccented(text: str) -> str:
    """The text with plain letters in place of accented ones."""
    letters = unicodedata.normalize("NFKD", text.translate(PLAIN_LETTERS))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def words(header: str) -> str:
    """In lower case with single spaces, split at capitals and digits: "HSGpa_Year1" gives "hs gpa year 1"."""
    return " ".join(WORD.findall(unaccented(header))).lower()


def wordings(header: str) -> tuple[str, str]:
    """Its words with and without regard to capitals, which may be stray, as in "NationalITy"."""
    return words(header), words(header.lower())


class Hint:
    """Whole words to look for, whatever their accents. `*` stands for any letters, and `_` for a space."""

    def __init__(self, terms: str) -> None:
        self.terms = terms
        choices = "|".join(term.replace("*", r"\w*").replace("_", " ?") for term in unaccented(terms).split())
        self.pattern = re.compile(rf"\b(?:{choices})\b")

    def __call__(self, header: str) -> bool:
        return self.position(header) >= 0

    def __or__(self, other: "Hint") -> "Hint":
        return Hint(f"{self.terms} {other.terms}")

    def position(self, header: str) -> int:
        """Where its last word is in the header, or -1."""
        found = (match for text in wordings(header) for match in self.pattern.finditer(text))
        return max((match.start() for match in found), default=-1)

    def covers(self, header: str) -> bool:
        """Whether the header has no word but these."""
        return any(not self.pattern.sub("", text).strip() for text in wordings(header))


# ---- Columns that identify a person ----

# Never stored, however few values they have.
SECRET = Hint(
    "ssn social_security* social_insurance national_id national_insurance passport* password* iban cpf bsn "
    "pesel dni codice_fiscale personnummer"
)
IDENTIFIER = Hint("id ids guid uuid pidm emplid mcid key unnamed row login user_name net_id nif")
EMAIL = Hint("e_mail* mail correo courriel")
PHONE = Hint("*phone* mobile cell tel telefo* telem* celular movil handy portable")
CONTACT = EMAIL | PHONE | Hint("address* street account_no account_number")
NAME = Hint("name* surname* forename* first_name last_name full_name nome nombre nom naam")
WHOLE_NAME = re.compile(r"(student |pupil |learner )?(full |display |preferred )?name|fullname|nome|nombre")
BIRTH_DATE = Hint(
    "dob birth_date date_of_birth birthday geburtsdatum geboortedatum "
    "(data|fecha|date)_(de|di)?_na(sc|c|iss)*"
)
PLACE = Hint("zip* post_code* postal* plz postleitzahl cep high_school neighbo*")
WRITTEN_BY_STUDENT = Hint("survey* answer* essay* feedback statement* reflection* response* motivation")

# ---- Numbers and codes ----

AGE = Hint(
    "age aged years_old idade edad edat età alter lebensalter leeftijd yaş wiek věk ålder ikä életkor vârsta "
    "возраст ηλικία *年龄* *年齢*"
)
MARKS = Hint(
    "grade grades grde mark marks score* scr gpa* cgpa sgpa nota notas note *noten *schnitt promedio moyenne "
    "calificaci* puntaje voto cijfer* ocena betyg"
)
LOAD = Hint("unit units unt credit* ects cfu hour* hrs hr")
# A number with one of these words measures a student's work, whatever else its header says.
STUDY_MEASURE = MARKS | LOAD
STUDY_MEASURE |= Hint(
    "absence* absent faltas failure* failed passed visit* login* click* exam* quiz* assignment* "
    "test tests courses modules distance commut*"
)
MEASURE = STUDY_MEASURE | AGE
MEASURE |= Hint(
    "average avg mean rate ratio percent* pct count cnt total num_of number_of point* days weeks minute* "
    "time times order rank* amount amt income balance sat act years"
)
PROGRAMME = Hint(
    "programme* program* prog major majors majr cip course degree_program* field_of_study (acad|study)_plan "
    "^plan$ ^topic$ curso "
    "carrera titulaci* studiengang studienfach filière opleiding corso kierunek"
)
CODE = PROGRAMME | Hint(
    "code* cd cde id ind flag status mode type kind category occupation* job* qualification* countr* region* "
    "count(y|ies) state campus* school* faculty department* dept college section* group* language route "
    "degree* subject*"
)

# ---- What a column is about ----

FAMILY = Hint(
    "mother* father* parent* guardian* family fam fam(size|sup|rel) sibling* household medu fedu mjob "
    "fjob pstatus relation first_gen* dependants dependents"
)
HEALTH = Hint("health* medical* counsel*")
PRIVATE = HEALTH | Hint("romantic alcohol* dalc walc drug* smok* incarcerat*")
BRANCHES = {
    "family": FAMILY,
    "personal": PRIVATE,
    "socioeconomic": Hint(
        "debt* tuition fee fees arrears scholarship* aid pell loan* bursar* income balance financ* employ* "
        "unemploy* inflation gdp work works working housing displaced commut* distance travel_time internet "
        "address"
    ),
    "admission": Hint(
        "admi(ssion|ssions|t|tted) admt application* entry entrance previous prior high_school hs sat act "
        "placement transfer* route qualification* cohort intake student_type styp ingres*"
    ),
    "engagement": Hint(
        "attend* absen* faltas login* click* visit* view* discuss* forum* lms vle raised* hands activit* "
        "librar* particip* engage* study_time survey* announce* tutor* late"
    ),
    "academic": MARKS
    | LOAD
    | PROGRAMME
    | Hint(
        "exam* quiz* assignment* test tests midterm pass passed passd fail* courses module* level levl "
        "standing astd probation subject* stage section semester school school_sup g_[12] withdr* campus* "
        "camp faculty department dept college coll degree degc coop full_time part_time daytime evening "
        "study_mode mode_of_study year_of_study acad_load online"
    ),
}
TOPIC = Hint(" ".join(hint.terms for hint in BRANCHES.values()))
# These say nothing of what a column is about, and so may stand beside a topic.
NEUTRAL = Hint(
    r"\d+ s st nd rd th a of in at on to up by per for the is has de do da di student* code cd cde id ind "
    "flag no num number count cnt name desc descr description title type mode status stat group band order "
    "rank first second third last main primary current cur total cum cumul* term sem year yr week* day days "
    "date time minutes rate average avg acad academic study studies enrol* attempt* earned taken holder "
    "overdue paid due owed hold math maths english reading writing verbal comp composite occupation job "
    "education size support satisfaction answering resources bot eot sttr stc stpr"
)
# Banner starts each column's name with its table's, as in SGBSTDN_MAJR_CODE_1.
BANNER_TABLE = re.compile(r"^(s[a-z][abrtv]|[grt][a-z][br])[a-z]{4}_", re.IGNORECASE)
# These leave an email address or a phone number the student's own, and not a parent's or a tutor's.
OWN_CONTACT = EMAIL | PHONE | NEUTRAL
OWN_CONTACT |= Hint("contact address addr home personal private preferred college campus university inst*")
RECOGNISED = TOPIC | NEUTRAL


def is_recognised(header: str) -> bool:
    """Whether the header names a topic, and has no word that could change its meaning."""
    return any(TOPIC(text) and RECOGNISED.covers(text) for text in (header, BANNER_TABLE.sub("", header)))


def is_measure(header: str) -> bool:
    """The last hint decides: "Course grade" is a measure, and "Grade code" is not."""
    return MEASURE.position(header) > CODE.position(header)


# ---- When a column is known ----

# These tell of the student's ending, unless they are about the time before entry.
ENDING = Hint(
    "drop_out* dropped_out withdrawal* withdrawn_on graduat* grad_(date|term|year) exit* leave leaving left "
    "outcome* retained retention persist* final fnl degree_award* conferr* completion_date "
    "(time|years?)_to transferred_out transfer_out evasão evadi* abandon* saída deserci* egreso "
    "abbruch* exmatrik* uitval"
)
BEFORE_ENTRY = Hint(
    "high_school hs hsch sorhsch secondary previous prior prev entry entrance admi* admt transfer* mother* "
    "father* parent*"
)
# In a file of students, these are today's values, which past examples must not see.
RUNNING_TOTAL = Hint(
    "gpa* cgpa cum cumul* current* latest last recent other_inst* status standing astd stst earned completed "
    "total active balance debt*"
)
UNDATED = Hint("debt* tuition* fee fees balance arrears hold holds absences")
KNOWN_AT_TERM_START = PROGRAMME | Hint(
    "campus* camp faculty department* dept college coll mode full_time part_time coop residen* resd styp degc"
)
SUCCESSES = Hint("passed passd approved appr earned completed")
ATTEMPTS = Hint("enrolled enrl attempt* taken registered")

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
