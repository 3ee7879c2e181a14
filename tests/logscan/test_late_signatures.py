"""engines/*/late_signatures.yaml. The lines are made up."""

from preflight.knowledge.secrets.vocabulary import is_vocabulary
from tests.support.loglines import ILLEGAL, problems

WARMUP = "Skipping watermark sampler warmup"


def test_they_do_not_identify_the_engine(scan):
    log = scan(WARMUP)
    assert (problems(log), log.engine) == ([("warmup-failed", "warn")], None)


def test_a_quoted_error_of_a_library_comes_first(scan):
    assert problems(scan(f"{WARMUP}: {ILLEGAL}")) == [("illegal-memory-access", "fail")]


def test_their_words_are_not_masked_as_secrets():
    assert is_vocabulary(WARMUP)
