import io
import zipfile

import pytest

from preflight.core.errors import InputError
from preflight.recipe.questions import MAX_QUESTIONS, read_questions
from tests.support.inprocess import preflight_here
from tests.support.recipes import SMALL_TESTS, run, write_recipe
from tests.support.scripted import Scripted

LINES = '{"prompt": "Caf\u00e9\u2028?", "expect": 3.10}\n{"prompt": "Where?", "regex": "Paris|Lyon"}\n'


def read(tmp_path, content):
    path = tmp_path / "questions.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(question.prompt, question.expect, question.regex) for question in read_questions(path)]


@pytest.mark.parametrize(
    "content",
    [LINES, LINES.strip(), "\ufeff" + LINES, LINES.replace("\n", "\r\n"), "\n " + LINES.replace("\n", "\n\n")],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == [("Caf\u00e9\u2028?", "3.10", None), ("Where?", None, "Paris|Lyon")]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("\n", "no question"),
        (LINES.encode("cp1252", "replace"), ":1: not UTF-8 text; save the file as UTF-8"),
        (LINES + '{"prompt": "x", "expect": "y"},', ":3: broken JSON"),
        ('[{"prompt": "x", "expect": "y"}]', ":1: each line must be one object"),
        ("[" * 100_000, ":1: each line must be one object"),
        (LINES + '{"promt": "x", "expect": "y"}', ":3: unknown key 'promt'; did you mean 'prompt'"),
        ('{"prompt": "x"}', "either 'expect' or 'regex'"),
        ('{"prompt": "x", "expect": " "}', "must not be empty"),
        ('{"prompt": "x", "expect": NaN}', "expect: expected text"),
        ('{"prompt": "x", "regex": "("}', "not a regular expression"),
        ('{"prompt": "x", "regex": "Paris|"}', "would test nothing"),
        (LINES * MAX_QUESTIONS, "too many questions"),
    ],
    ids=range(12),
)
def test_a_bad_file_names_its_line_and_the_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, content)


TABLE = 'prompt,expect,regex\n"Café, or ""tea""?\nSay.",3.10,\nWhere?,,Paris|Lyon\nWho?,007,\n'
TABS = 'prompt\texpect\tregex\r\n"Café, or ""tea""?\nSay."\t3.10\t\r\nWhere?\t\tParis|Lyon\r\nWho?\t007\t\r\n'
TABLES = {
    "plain": TABLE,
    "Excel's CSV UTF-8": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "Excel's Unicode text": TABS.encode("utf-16"),
    "big-endian": ("\ufeff" + TABS).encode("utf-16-be"),
    "old Mac": TABLE.replace("\n", "\r"),
    "semicolons": "sep=;\n" + TABS.replace("\t", ";"),
    "a title and blank rows": "Our questions, May,\n,,\n" + TABLE.replace("\nWho", "\n\n,,\nWho") + ",,\n",
    "other headings": TABLE.replace("prompt,expect,regex", " Question , Expected answer,Pattern"),
    "other columns": 'No.,regex,Notes,expect,prompt,\n1,,x,3.10,"Café, or ""tea""?\nSay."\n'
    "2,Paris|Lyon,,,Where?,\n3,,,007,Who?\n4,,to do\n",
    "two files joined": TABLE.replace("Who", "prompt,expect,regex\nWho"),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_as_spreadsheets_save_it(tmp_path, form):
    assert read(tmp_path, TABLES[form]) == [
        ('Café, or "tea"?\nSay.', "3.10", None),
        ("Where?", None, "Paris|Lyon"),
        ("Who?", "007", None),
    ]


def test_a_cell_may_hold_a_whole_document(tmp_path):
    assert len(read(tmp_path, f"prompt,expect\n{'x' * 200_000},y")[0][0]) == 200_000


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("What is 6 times 7?,42\n", ":1: found 'What is 6 times 7.,42' and no header"),
        ("prompt,expect\n", "no question"),
        ("prompt,expect,Expect\nx,y,z", ":1: two columns are named 'expect'"),
        ("prompt,expect\nHow much is 1,000?,1000", ":2: '1000' is in a column without a heading"),
        (TABLE + '"Open?,yes\nNext?,no\n', ":6: broken CSV"),
        (TABLE + "Total\n", ":6: this row has nothing under 'expect' or 'regex'"),
        (TABLE + ",42\n", ":6: this row has nothing under 'prompt'"),
        (TABLE + "Both?,a,b\n", ":6: .*either 'expect' or 'regex'"),
        (TABLE + "Bad?,,(\n", ":6: regex: not a regular expression"),
        (TABLE.encode("cp1252"), ':2: not UTF-8 text.*"CSV UTF-8"'),
        (TABLE + "x,y\n" * MAX_QUESTIONS, "too many questions"),
    ],
    ids=range(11),
)
def test_a_bad_table_names_its_line_and_the_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, content)


@pytest.mark.parametrize(("answer", "code"), [("42", 0), ("4", 1)])
def test_a_run_asks_the_questions_of_a_csv(tmp_path, answer, code):
    (tmp_path / "more.csv").write_text(f"Question;Answer\r\nWhat is 12 + 30?;{answer}\r\n", encoding="utf-8-sig")
    with Scripted() as server:
        result = run(server.recipe(tmp_path, tests=SMALL_TESTS | {"answers_file": "more.csv"}), "--url", server.url)
    assert (result.code, result.run["facts"]["answers"][1]["expect"]) == (code, answer)


def zipped(name, content="made up"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("role", ["questions", "recipe", "--order", "--knowledge"])
@pytest.mark.parametrize(
    ("content", "name"),
    [
        (zipped("questions.csv", "x" * 300_000), "a zip archive"),
        (zipped("xl/workbook.xml"), "an Excel workbook"),
        (zipped("mimetype", "application/vnd.oasis.opendocument.spreadsheet"), "an OpenDocument workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "an old Excel workbook"),
    ],
    ids=["zip", "xlsx", "ods", "xls"],
)
def test_a_zip_or_a_workbook_is_named(tmp_path, role, content, name):
    """The files are made up, and have only the marks of their formats."""
    (given := tmp_path / "given.yaml").write_bytes(content)
    tests = {"answers_file": given.name} if role == "questions" else {}
    model, engine = {"id": "made/up", "format": "bf16"}, {"name": "vllm", "version": "0.35.0"}
    recipe = write_recipe(tmp_path, model=model, engines=[engine], tests=tests)
    arguments = {"questions": [recipe], "recipe": [given]}.get(role, [recipe, role, given])
    result = preflight_here("run", *arguments, "--out", tmp_path / "logs")
    message, advice = " ".join(result.err.split()), "as CSV" if role == "questions" else "as YAML"
    assert (result.code, f"this is {name}" in message) == (2, True)
    assert ("unzip" if "zip" in name else advice) in message
