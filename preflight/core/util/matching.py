"""Finds an expected answer in a reply, as whole words and numbers, whatever the typography."""

import re
import unicodedata
from functools import cache

_QUOTES = str.maketrans(
    dict.fromkeys("\u00b4\u02b9\u02bc\u2018\u2019\u201a\u201b\u2032\u2039\u203a", "'")
    | dict.fromkeys("\u00ab\u00bb\u201c\u201d\u201e\u201f\u2033\u300c\u300d\u300e\u300f", '"')
)
_DASH = re.compile("[\u2010-\u2013\u2212]")
_LONG_DASH = re.compile("[\u2014\u2015]")
# Soft hyphens, joiners, direction marks, variation selectors, and the trademark sign, which NFKC makes into letters.
_IGNORED = re.compile("[\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\u2122\ufe00-\ufe0f\ufeff]")
# NFKC alone would read four squared as 42, and two Chinese clauses that meet at digits as one number.
_EXPONENT = re.compile("(?<=\\d)(?=[\u00b2\u00b3\u00b9\u2070\u2074-\u2079\u207b])")
_FRACTION = re.compile("(?<=\\d)(?=[\u00bc-\u00be\u2150-\u215e])")
_CLAUSE_COMMA = re.compile("(?<![\uff10-\uff19])\uff0c")
_NUMBER_SIGNS = str.maketrans("\u2044\u066b\u066c", "/.,")
_LATEX_SEPARATOR = re.compile(r"(?<=\d)(?:\{,\}|\\,)(?=\d)")
_EMPHASIS = re.compile(r"[*_`]+")

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between words, so each character stands alone.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
_HANGUL = "\uac00-\ud7a3"
# The first syllables of the particles, copulas and titles that Korean joins to the end of a word.
_KOREAN_ENDING = (
    "(?:(?:[은는이가을를의에와과도만로으입였예요라랑야인일임다께들나며고죠지뿐하해합했님씨시]"
    r"|한테|부터|까지|처럼|보다|밖에|마다|조차|특별시|광역시)\S*)?"
)
# The conjunctions, prepositions and articles that Hebrew and Arabic join to the start of a word.
_HEBREW_PREFIX = "[\u05d1\u05d4\u05d5\u05db\u05dc\u05de\u05e9]{0,3}"
_ARABIC_PREFIX = "[\u0648\u0641]?[\u0628\u0643\u0644]?(?:\u0627?\u0644)?"

_GROUPED = re.compile(
    r"[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?: \d{3})+|(?:'\d{3})+|(?:\.\d{3}){2,}|\.\d{3}(?=,\d))(?!\d)"
)
_CURRENCY = "$\u00a3\u00a5\u20a9\u20ac\u20b9"


def plain_quotes(text: str) -> str:
    return text.translate(_QUOTES)


def plain_typography(text: str) -> str:
    """Replaces typographic quotes, dashes, spaces and full-width characters with plain ones."""
    text = _FRACTION.sub(" ", _EXPONENT.sub("^", _IGNORED.sub("", plain_quotes(text))))
    text = unicodedata.normalize("NFKC", text).translate(_NUMBER_SIGNS)
    return _LONG_DASH.sub("-", _DASH.sub("-", text))


def contains(reply: str, expected: str) -> bool:
    """`42` is in "It is **42**." and "42.0", but not in "142", "4.42", "42,000" or "-42"."""
    wanted = _terms(expected, keep=expected)
    pattern = " ".join(map(_pattern, wanted))
    return bool(wanted) and re.search(f" {pattern} ", f" {' '.join(_terms(reply, keep=expected))} ") is not None


def _terms(text: str, keep: str) -> list[str]:
    """The words, numbers and signs of a text, each in one spelling. `keep` has the Markdown marks that count."""
    text = _CLAUSE_COMMA.sub(", ", _LONG_DASH.sub(" - ", _LATEX_SEPARATOR.sub(",", text)))
    text = unicodedata.normalize("NFC", plain_typography(text).casefold()).replace("i\u0307", "i")  # Turkish dotted I
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    text = _EMPHASIS.sub(lambda marks: marks[0] if _is_literal(marks, keep) else "", text)
    terms: list[str] = []
    for term in _term_pattern().finditer(text):
        if term["number"]:
            first, *rest = _numbers(term["number"])
            terms += filter(None, [term["currency"], (term["minus"] or "") + first, *rest])
        else:
            terms.append(term[0])
    return terms


def _is_literal(marks: re.Match[str], keep: str) -> bool:
    """Whether these marks are literal rather than Markdown emphasis, as in `snake_case`, `6*7` and `2**3`."""
    around = marks.string[marks.start() - 1 : marks.start()] + marks.string[marks.end() : marks.end() + 1]
    inside = len(around) == 2 and around.isascii() and (around.isalnum() if len(marks[0]) == 1 else around.isdigit())
    return inside or any(mark in keep for mark in marks[0])


@cache
def _term_pattern() -> re.Pattern[str]:
    # Python's \w leaves out combining marks, and so would end a Hindi word at each vowel.
    marks = "".join(chr(code) for code in range(0x300, 0x10000) if unicodedata.category(chr(code))[0] == "M")
    letter, alnum = rf"[^\W\d_{_UNSPACED}{_HANGUL}]", rf"[^\W_{_UNSPACED}{_HANGUL}]"
    terms = [
        r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty-(?:one|two|three|four|five|six|seven|eight|nine)\b",
        r"[a-z]+n't\b|(?<=[a-z])'(?:s|d|m|ll|re|ve)\b",  # "can't" is not "can", and "I'd" holds no "D"
        r"[a-z](?:\+\+|#)",
        r"\d+(?:st|nd|rd|th)\b|\d+[a-z]\d[a-z\d]*",  # ordinals, and such as 0x42
        rf"(?:(?<!{alnum})(?<![-)%])(?P<minus>-)(?P<currency>[{_CURRENCY}])?)?"  # the hyphen in 40-42 is no minus
        rf"(?P<number>(?:{_GROUPED.pattern}|\d+|(?<![\w.)])\.\d+)(?:(?:[.,:/]|\^-?)\d+)*)",
        rf"{letter}(?:_?{alnum}|[{marks}])*",
        f"[{_HANGUL}]+",
        rf"\S[{marks}]*",
    ]
    return re.compile("|".join(terms))


def _numbers(text: str) -> list[str]:
    """Without thousands separators, and with a point for a decimal comma. `1,2,3` is three numbers."""
    grouped = _GROUPED.match(text)
    number = re.sub(r"\D", "", grouped[0]) + text[grouped.end() :] if grouped else text
    if "," in number and not re.fullmatch(r"\d+,\d+", number):
        return re.split("(,)", number)
    number = re.sub(r"^\.", "0.", number.replace(",", "."))
    return [re.sub(r"^(\d+)\.(?!000$)0+$", r"\1", number)]  # 42.000 is 42,000 in much of Europe


def _pattern(term: str) -> str:
    """What a reply may have for one term of the expected answer."""
    if re.fullmatch(r"-?\d+\.\d+", term):
        return re.escape(term) + "0*"
    if re.match(f"[{_HANGUL}]", term):
        return term + _KOREAN_ENDING
    if re.match("[\u05d0-\u05ea]", term):
        return _HEBREW_PREFIX + re.escape(term)
    if re.match("[\u0621-\u064a]", term):
        return _ARABIC_PREFIX + re.escape(term)
    return re.escape(term)
