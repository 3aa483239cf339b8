"""Recognises protected columns, by their headers in many languages and systems, and by their values."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from babel import Locale

from scorer.records.drafting import hints
from scorer.records.drafting.hints import Hint, words

# With the abbreviations of Banner, PeopleSoft, Colleague, IPEDS, HESA and England's ILR.
HEADERS = {
    "sex": Hint(
        "sex* gender* gndr gend male female woman women transgender pronoun* pprn lgb* género genre genere "
        "sesso *geschlecht* geslacht cinsiyet* płeć pohlaví kön kjønn sukupuoli neme spol пол φύλο *性别* "
        "*性別* 성별"
    ),
    "ethnicity": Hint(
        "race races racial ethn* eth hispanic hisp latin[oax] black white asian minority urm bame bme "
        "indigenous indígena aboriginal atsi maori pacific tribe tribal caste raça raza razza rasse cor "
        "etni* étnic* cota cotas cotista herkomst *herkunft* *migration* *migratie* *民族*"
    ),
    "nationality": Hint(
        "nation natn nationalit* nacionali* nazionali* citizen* citz cit_status cidadan* ciudadan* "
        "cittadin* staatsang* staatsb* uyru* obywatel* narodow* medborg* statsborg* kansalai* international "
        "intl foreign* overseas alien estrangeir* extranjer* étranger* stranier* ausl(a|ae)nd* immigra* "
        "inmigra* migrant* refugee* asylum visa vtyp domicile country país pays paese naturalidade *国籍* "
        "гражданство"
    ),
    "age or origin": Hint("*birth* born yob nasc* nacimiento naissance *geburt* geboorte* doğum* urodzen*"),
    "age": hints.AGE | Hint("mature"),
    "language": Hint(
        "ell esl eal lep esol english_learner* (first|home|native|primary)_lang* mother_tongue muttersprache "
        "moedertaal (lengua|língua|langue)_matern*"
    ),
    "marital status": Hint(
        "marital married mrtl mar_stat* marstat (civil|family)_status (estado|état|stato|stare)_civil* "
        "situation_famil* familienstand burgerlijke* medeni* stan_cywilny civilstånd pregnan* maternity"
    ),
    "disability": Hint(
        "disab* disa dsa impair* special_(needs|ed*) sped sen send iep lldd* diff_learn* learn*_diff* "
        "dyslex* autis* adhd deficiên* pcd nee discapac* handicap* *behinder* beeinträcht* *beperking* "
        "engel* niepełnospr* funktionsned*"
    ),
    "religion": Hint(
        "relig* relg relblf faith belief* denomination konfession* confession* godsdienst geloof wyznanie"
    ),
    "military service": Hint("veteran* vet vetc vera military"),
}

MALE = Hint(
    "males? man men boys? masculin* hombre homem homme varón uomo maschi* männlich mann mannelijk erkek "
    "mężczyzna muž mies férfi муж* 男*"
)
FEMALE = Hint(
    "females? woman women girls? fem[ei]nin* mujer mulher femme donna femmin* weiblich frau vrouw* kadin "
    "kobieta žena kvinn* nainen жен* 女*"
)
# Their initials, in English and the Romance languages, German, Dutch, the Nordic languages and Turkish.
SEX_INITIALS = ("mf", "hf", "hm", "mw", "mv", "mk", "ek")
OTHER_INITIALS = set("uxnodp")
VALUES = {
    "sex": MALE | FEMALE | Hint("non_binary transgender heterosexual bisexual gay lesbian"),
    "ethnicity": Hint(
        "white black asian hispanic latin[oax] caucasian african caribbean indian pakistani bangladeshi "
        "chinese arab roma gypsy native indigenous aboriginal islander maori pasifika multiracial obc "
        "scheduled_(caste|tribe) branc[ao] pret[ao] pard[ao] amarel[ao] indígena negr[ao] blanc[ao] "
        "mestiz[ao] afro*"
    ),
    "nationality": Hint(
        "international domestic overseas foreign* (non_)?citizen* alien non_eu refugee estrangeir* "
        "extranjer* étranger* stranier* ausl(a|ae)nd* *ausländer*"
    ),
    "marital status": Hint(
        "single married divorced widow* solteir[ao] solter[ao] casad[ao] divorciad[ao] vi[uú][vd][ao] ledig "
        "verheiratet geschieden célibataire mariée? divorcée? celibe nubile coniugat[ao] (on)?gehuwd bekar "
        "evli"
    ),
    "religion": Hint(
        "christian catholic protestant muslim islam jewish hindu buddhist sikh atheist agnostic baptist "
        "orthodox católic[ao] evangélic[ao] katholi* evangelisch musulm* no_religion"
    ),
    "disability": Hint(
        "disab* dyslexi* autis* adhd blind deaf wheelchair impair* deficiên* discapacidad behinder* "
        "learning_difficult*"
    ),
}
# What may stand beside those words in the name of a group, as in "Black or African American".
BESIDE = Hint("or and not non no other known student students american british us resident nonresident")
LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "nl", "pl", "tr", "sv")
MOST_VALUES = 300
BAND = re.compile(r"[-<>+\u2013]|[^\W\d]")


@cache
def countries() -> frozenset[str]:
    """The names of countries in each of LANGUAGES."""
    names = (Locale(language).territories.items() for language in LANGUAGES)
    return frozenset(words(name.lower()) for each in names for code, name in each if code.isalpha())


@cache
def whole_values() -> Hint:
    return Hint(" ".join(hint.terms for hint in (*VALUES.values(), BESIDE)))


def by_header(header: str) -> str | None:
    """What is protected in a column with this header, such as "religion"."""
    return next((what for what, hint in HEADERS.items() if hint(header)), None)


def by_values(header: str, values: Sequence[str]) -> str | None:
    """The same, from a category's distinct values."""
    values = [value.lower() for value in values[:MOST_VALUES]]
    initials = set(values) - OTHER_INITIALS
    # A campus or a level may have any letters but M and F.
    if initials in map(set, SEX_INITIALS[:1] if hints.is_recognised(header) else SEX_INITIALS):
        return "sex"
    if hints.PROGRAMME(header):
        # "Asian Studies" and "International Business" are about nobody.
        values = [value if names_group(value) else "" for value in values]
    counts = {what: sum(map(hint, values)) for what, hint in VALUES.items()}
    counts["nationality"] += sum(words(value) in countries() for value in values)
    what = max(counts, key=counts.__getitem__)
    return what if counts[what] >= max(2, len(values) / 3) else None


def names_group(value: str) -> bool:
    """Whether a value is nothing but the name of a protected group, such as "International"."""
    return whole_values().covers(value) and any(hint(value) for hint in VALUES.values())


def could_be_ages(values: pd.Series) -> bool:
    """Whether numbers could be students' ages or years of birth, or categories could be bands of age."""
    values = values.dropna()
    if isinstance(values.dtype, pd.CategoricalDtype):
        bands = [text for text in values.cat.categories[:MOST_VALUES] if BAND.search(text)]
        limits = [[int(found) for found in re.findall(r"\d{1,9}", text) if int(found)] for text in bands]
        return sum(bool(each) and min(each) >= 16 and max(each) <= 70 for each in limits) >= 2
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98]) if len(values) else (0, 0, 0)
    return bool((low >= 10 and middle <= 48 and high <= 90) or (low >= 1920 and high <= 2100))
