"""Made-up replies, and whether each holds the expected answer."""
# ruff: noqa: RUF001

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.core.config.slo import Question
from preflight.core.util.matching import contains

# The expected answer, replies that hold it, and replies that do not.
CASES = [
    (
        "42",
        "42|It is 42.|**42**|_42_|`42`|(42)|42.0|42.00|42, I think|- 42|$42|42%|42km|x=42|40-42|41, 42|41,42,43|４２|٤٢"
        "|答案是42|答案是42。|答案是42，100%确定|42입니다|คำตอบคือ42|It is—42|...42|\\boxed{42}|6*7=42|1. 42",
        "142|420|4.42|42.5|42,5|42,000|42.000|42 000|42\u202f000|-42|−42|–42|**-42**|-**42**|-$42|答案是-42|答案是142"
        "|.42|4²|4*2|A42|0x42|42nd|1/42|3:42|2^42|1.42.0",
    ),
    ("-42", "-42|−42|It is –42.|x=-42", "42|40-42|-420"),
    ("1000", "1,000|1\u2009000|1\u00a0000|1'000|1{,}000|1,000.00|１，０００", "10,000|1,000,000|1.000|21,000"),
    ("1,000", "1000|1 000", "1|100"),
    ("1234567.5", "1,234,567.50|12,34,567.5|1.234.567,5", "1,234,567"),
    ("0.5", ".5|0.50|0,5", "10.5|0.55|5"),
    ("3.10", "Python 3.10.", "3.1|3.10.2"),
    ("1/2", "½|1/2", "11/2|1/20"),
    ("2, 3, 5", "2,3,5|2, 3, 5, 7", "2, 3, 57"),
    ("$5", "$5.|US$5|$5.00|$ 5", "$50|5|$5.50"),
    ("5 km", "5km|5\u202fkm", "15 km|5 kmh"),
    ("No", "No.|no, never|**No**|“No”|ＮＯ", "I do not know|Nothing|casino|nó|no\u0301|no_way"),
    ("can", "I can.", "I can’t|cannot"),
    ("D", "D)|(d)|The answer is D.", "I’d say B|Done"),
    ("don't", "I don’t|DONʼT|don´t", "dont"),
    ("l’eau", "L'eau", "le beau"),
    ("Shakespeare", "Shakespeare’s|Shake\u00adspeare", "Shakespearean"),
    ('"yes"', "“Yes”|«yes»|„yes“", "yes"),
    ("Jean-Paul", "Jean‑Paul|Jean–Paul|Jean—Paul", "Jean-Pauline"),
    ("New York", "**New** *York*|New\nYork|new\u00a0york", "New Yorker"),
    ("seven", "Seven days", "seventeen|twenty-seven"),
    ("C++", "C++.|c++17|**C++**", "C|C#|ABC++"),
    ("C", "C.|in C, yes", "C++|C#"),
    ("A*", "A* search|**A***", "A search"),
    ("__init__", "`__init__`", "init"),
    ("H2O", "H₂O", "H2O2"),
    ("Straße", "STRASSE", "Hauptstraße"),
    ("café", "CAFE\u0301", "cafe|cafés"),
    ("İstanbul", "istanbul|İSTANBUL'da", "Istanbullu"),
    ("да", "Да.", "когда"),
    ("भारत", "यह भारत है।", "भारतीय|महाभारत"),
    ("北京", "首都是北京市。|是**北京**", "南京"),
    ("東京", "首都は東京です", "京都"),
    ("Paris", "首都是Paris。|Paris는|Paris™", "Parisian"),
    ("กรุงเทพ", "เมืองหลวงคือกรุงเทพมหานคร", "เชียงใหม่"),
    ("서울", "서울입니다|수도는 서울이다|**서울**은|서울특별시입니다", "남서울"),
    ("인도", "인도예요", "인도네시아"),
    ("פריז", "בפריז", "פריזאי"),
    ("باريس", "في باريس.|وباريس", "باريسي"),
]


@pytest.mark.parametrize(("expected", "right", "wrong"), CASES, ids=range(len(CASES)))
def test_whole_words_and_numbers(expected, right, wrong):
    assert [reply for reply in right.split("|") if not contains(reply, expected)] == []
    assert [reply for reply in wrong.split("|") if contains(reply, expected)] == []


@given(st.text("ab1 0,.-*_'’$+#é北서\u0301/^", min_size=1).filter(str.strip))
def test_the_expected_text_itself_is_always_right(expected):
    assert contains(f"Answer:\n{expected}\nDone.", expected)


@pytest.mark.parametrize("unit", ["1", "a", "1,", "111 ", "1,11", "*", "a_", "1a"])
def test_a_long_run_takes_no_time(unit):
    began = time.process_time()
    assert not contains(unit * 30_000, "42")
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    ("regex", "reply"),
    [("don't", "I don’t"), ("don’t", "I don't"), (r"^4\d km$", "４２\u202fkm"), ("m²", "5 m²"), ("[a-’]!", "’!")],
)
def test_a_regex_is_tried_on_plain_typography_too(regex, reply):
    assert Question(prompt="Say it.", regex=regex).accepts(reply)
    assert not Question(prompt="Say it.", regex=regex).accepts("No.")
