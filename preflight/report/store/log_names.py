"""The names of hosts, pods and services that collectors and launchers write into a log."""

import re
from collections.abc import Iterator

from preflight.core.util.credentials import Span
from preflight.knowledge.secrets.variables import engine_entries
from preflight.knowledge.secrets.vocabulary import is_vocabulary
from preflight.logscan.lines import MESSAGE_STARTS

NAME = r"[A-Za-z0-9][\w.-]{0,252}"
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d{1,6})?"
_ISO = rf"\d{{4}}-\d\d-\d\d[T ]{_TIME}(?:Z|[+-]\d\d:?\d\d| [A-Z]{{2,5}}| [+-]\d\d)?"
_SYSLOG = rf"(?:<\d+>)?\S{{1,12}} +\d{{1,2}} {_TIME}"  # the month, in any language
_JOURNAL = rf"(?:{_SYSLOG}|(?:\w{{2,3}} )?{_ISO}|\[ *\d+\.\d{{6}}[^\]\n]{{0,20}}\]|\d{{10}}\.\d{{6}})"
# A line's start: also behind grep's line number or Docker's time, and inside a JSON record.
_START = r"""[\n\r"](?:(?<!")|(?<="log":")|(?<="log": "))(?:\d{1,9}:)?(?:[\d-]{10}T[\d:.]{8,18}Z )?"""
_JSON_KEY = (
    r"(?:[\w.]*[._])?(?:host|hostname|node|pod|container|namespace|service|project|cluster|instance)(?:[._]?name)?"
    r"|syslog_identifier|_systemd_(?:user_)?unit|unit|container_tag|tag|_machine_id|_boot_id|container_id(?:_full)?"
)
# Every group is a name. Each hint is a cheap test, on the text in lower case, for whether to search.
_PATTERNS = [
    (hint, re.compile(pattern, re.MULTILINE))
    for hint, pattern in [
        ("]:", rf"{_START}{_JOURNAL} ({NAME}) ([^\s\[]{{1,200}})\[\d+\]:"),  # journald and syslog
        (": ", rf"{_START}(?:{_SYSLOG}|[\d-]{{10}}T{_TIME}[+-][\d:]{{4,5}}) ({NAME}) (?:kernel|sudo): "),
        (": ", rf"{_START}(?:<\d+>)?[A-Z][a-z]{{2}} [ \d]\d {_TIME} ({NAME}) ({NAME}): "),  # without a pid
        (">1 ", rf"{_START}<\d+>1 \S+ ({NAME}) (\S+) "),  # RFC 5424
        ("[pod/", rf"\[pod/({NAME})(?:/({NAME}))?\]"),  # kubectl logs --prefix
        (" \u203a ", rf"^[+-] (?:({NAME}) )?({NAME}) \u203a ({NAME})"),  # stern
        ("|", rf"{_START}({NAME})(?:@({NAME}))? +\|(?= |$)(?! +(?:\d+|count) \|)"),  # Compose, but not vLLM's table
        (" exited with code", rf"{_START}({NAME}) exited with code \d"),
        ("attaching to ", rf"^Attaching to ({NAME})" + rf"(?:, ({NAME}))?" * 15),
        ("container ", rf"^\W*Container ({NAME}) +(?:Creat|Recreat|Start|Stop|Runn|Remov|Kill|Wait|Health)"),
        (" pid=", rf" pid=\d+, (?:ip|host|node)=({NAME})"),  # Ray
        ("srun: ", rf"srun: (?:error: )?({NAME})(?:\[[\d,-]+\])?: tasks? \d"),
        ("slurmstepd", rf"slurmstepd-({NAME}):"),
        ("*** ", rf"\*\*\* (?:JOB|STEP) \S+ ON ({NAME})"),
        ("node", rf"(?:NODELIST|NODE_?NAME|NodeList)=({NAME})"),
        ("pod_name", rf"POD_NAME(?:SPACE)?=({NAME})"),
        ("nccl", rf"(?:(?<=\\n)|(?<![\w.:\\-]))({NAME}):\d+:\d+ (?:\[-?\d+\] |NCCL )"),  # NCCL
        ("@", rf"^(?:\([\w.-]+\) )?\[?({NAME})@({NAME})[: ]\S{{1,300}}[$#](?: |$)"),  # a shell's prompt
        ("linux ", rf"{_START}Linux ({NAME}) \d+\.\d+\.\d\S* #\d"),  # uname -a
        ("]", rf"\[(?<!\w\[)(?![\w.]+\.(?:py|cc?|cpp|cu|h|hpp|rs):)({NAME}):\d{{3,7}} *(?::\d+)*\]"),  # MPI, UCX
        ("host  ", rf"\bhost {{2,8}}: ({NAME})"),  # torchrun
        ("the node '", rf"The node '({NAME})_\d+_\d+'"),
        ('":', rf'"(?i:{_JSON_KEY})": ?"/?({NAME})'),
        (
            " start, from line",  # a finding about one of several services
            rf"\(({NAME})(?:/({NAME}))?, (?:[^\n]{{1,300}}, )?(?:the latest|an earlier) start, from",
        ),
    ]
]
# k9s, stern, pdsh and others write only the names in front of the engine's own prefix.
_ENGINES_PREFIX = "|".join([*engine_entries("line_starts"), *MESSAGE_STARTS, "INFO: {2}", r"Traceback \("])
_GAP = r"""[ \t\[\](){}<>/:@,="|]"""
_BARE = re.compile(
    rf"{_START}(?:{_ISO}[ \t])?"
    rf"(?! |{_ENGINES_PREFIX})((?:{_GAP}{{0,4}}{NAME}(?={_GAP})){{1,8}}?{_GAP}{{1,60}}?)(?={_ENGINES_PREFIX})"
)
# Not a rank, the key of `pod=NAME`, or a word such as RuntimeError.
_LABEL = re.compile(r"(?<![\w.-])(?!rank\d+\b|std(?:out|err)\b)(?:\d*[a-z]|[A-Z]+[\d-])[\w.-]*(?![\w.=-])")
_MAX_LABELS = 4  # more words than this are a sentence, not a prefix
# The suffix of a Deployment's pod. Kubernetes builds it from these characters only.
_POD = re.compile(r"-[bcdfghjklmnpqrstvwxz2456789]{8,10}-[bcdfghjklmnpqrstvwxz2456789]{5}\b")
_POD_STEM = re.compile(r"[a-z0-9][a-z0-9.-]*$")


def names_in(text: str) -> Iterator[Span]:
    """The position of each name."""
    # Patterns that start with a line break are searched for several times as fast as those that start with `^`.
    return ((start - 1, end - 1) for start, end in _names_in(f"\n{text}"))


def _names_in(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for hint, pattern in _PATTERNS:
        for match in pattern.finditer(text) if hint in lowered else ():
            yield from (match.span(number) for number, name in enumerate(match.groups(), 1) if name)
    for match in _BARE.finditer(text):  # may also match a message that has run into the next line, hence the filters
        labels = list(_LABEL.finditer(text, *match.span(1)))
        if len(labels) <= _MAX_LABELS:
            yield from (label.span() for label in labels if not is_vocabulary(label[0]))
    for suffix in _POD.finditer(text):
        if stem := _POD_STEM.search(text, max(0, suffix.start() - 63), suffix.start()):
            yield stem.start(), suffix.end()
