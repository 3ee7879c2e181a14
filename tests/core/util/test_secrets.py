"""Every key here is made up."""

import pytest

from preflight.core.util.secrets import Redactor


@pytest.mark.parametrize(
    "line",
    [
        "server_args=ServerArgs(api_key='s3cret', port=1)",
        "server_args={'admin_api_key': 's3cret', 'port': 1}",
        """{"api_key":"s3cret"}""",
        "non-default args: {'api_key': ['s3cret', 's3cret2'], 'hf_token': 's3cret'}",
        "sglang serve --api-key s3cret --port 1",
        "['--api-key', 's3cret']",
        "VLLM_API_KEY=s3cret",
        "Authorization: Bearer s3cret-and-more",
        "token hf_s3cret" + "a" * 28,
        "https://me:s3cret@proxy.example/",
        "redis://:s3cret@cache:6379/0",
        "redis://:p@s3cret/x@cache",
        "https://s3cret@git.example/a.git",
        "https://blob.example/m?sv=2024&sig=s3cret%2Fmore",
        "kv_connector_extra_config={'password': 's3cret', 'db': 0}",
        r"""extra_config='{\"secretKey\": \"s3cret\"}'""",
        "{'aws_secret_access_key': 'a s3cret that was cut sh",
        "VLLM_API_KEYS=other,s3cret HF_TOKEN_READ=s3cret",
        "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic s3cret",
        "--kv-transfer-config.kv_connector_extra_config.password s3cret",
        "host=db password=s3cret",
        "password:/s3cret",
        "db password:/s3cret",
        "password:/a/s3cret",
        "['db_password:/s3cret/b/c', 'x']",
        "prod/db/password:/s3cret/b",
        "https://vault.example/password:/s3cret/b",
        "password:/etcetera/s3cret",
        "{'secretkey': 's3cret', 'hftoken': 's3cret', 'db_pass': 's3cret', 's3Pass': 's3cret'}",
        "--redis-pass s3cret",
    ],
)
def test_a_key_that_nobody_named_is_masked_by_its_shape(line):
    assert "s3cret" not in Redactor()(line)


@pytest.mark.parametrize(
    "line",
    [
        "-v /etc/passwd:/etc/passwd:ro -v secrets:/run/secrets -v ./secrets:/secrets",
        "['/etc/passwd:/etc/passwd', '--volume=${HOME}/my/secrets:/a/b', 'data:/run/secrets:ro', '~/creds:/c']",
        "hf-credentials:/root/.cache/huggingface",
        "LD_LIBRARY_PATH=/lib:/opt/auth:/nix/lib",
        "api_key=None, hf_token=None",
        "give a key with --api-key or PREFLIGHT_API_KEY",
        "--api-key ${KEY}",
        "a@b http://h:80/@",
        "Prefill batch, #new-token: 128, token usage: 0.01",
        "{'eos_token': '</s>', 'num_key_value_heads': 8, 'max_num_batched_tokens': 16384000}",
        "{'post_grad_custom_post_pass': 'fix_functionalization', 'allowed_headers': ['x-request-id']}",
        "sorted(names, key=len), token=self.hf_token, api_key=args.api_key",
        "redis://:${PASSWORD}@cache docker://vllm:v1@sha256:ab12",
    ],
)
def test_other_text_is_left_alone(line):
    assert Redactor()(line) == line


def test_a_short_key_does_not_shred_the_log():
    assert Redactor(["123"])("key 123, 0.123 s, 41234 tokens") == "key [redacted], 0.123 s, 41234 tokens"


def test_a_key_that_is_a_plain_word_is_masked_only_as_a_value():
    assert (
        Redactor(["test"])("P2P test failed; key='test', KEY=test")
        == "P2P test failed; key='[redacted]', KEY=[redacted]"
    )
    assert Redactor(["test"])("test") == "[redacted]"


def test_a_key_is_masked_as_python_prints_it_too():
    key = "back\\slash-key"
    assert Redactor([key])(f"{key} {[key]}") == "[redacted] ['[redacted]']"
