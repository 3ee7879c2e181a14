import asyncio
import json
import shutil
import ssl
import subprocess
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.probes.client import wire
from preflight.probes.client.endpoint import Endpoint
from tests.support import http

TEXT = b"one\r\n\r\n0\r\n\r\ntwo"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n5;x=y\r\none\r\n\r\nA\r\n\r\n0\r\n\r\ntwo\r\n0\r\n"
SIZED = b"HTTP/1.1 400 Bad Request\r\ncontent-length: 15\r\n\r\n" + TEXT
UNTIL_CLOSED = b"HTTP/1.0 200 OK\r\nX-Content-Length: 1\r\n\r\n" + TEXT


@pytest.mark.parametrize("response", [CHUNKED, SIZED, UNTIL_CLOSED], ids=["chunked", "sized", "until closed"])
@given(cuts=st.sets(st.integers(0, len(CHUNKED))))
def test_each_framing_however_it_is_split(response, cuts):
    body, edges = wire.Body(), [0, *sorted(cuts), len(CHUNKED)]
    reads = (response[start:end] for start, end in pairwise(edges) if not body.complete)
    text = b"".join(part for read in reads for part in body.feed(read))
    assert (text, body.may_end, body.complete) == (TEXT, True, response != UNTIL_CLOSED)


@pytest.mark.parametrize("response", [CHUNKED, SIZED], ids=["chunked", "sized"])
def test_a_response_that_is_cut_may_not_end(response):
    for end in range(len(response)):
        body = wire.Body()
        body.feed(response[:end])
        assert not body.may_end, end


@pytest.mark.parametrize("response", [b"SSH-2.0\r\n\r\n", b"x" * 70_000, CHUNKED.replace(b"5;", b"z;")], ids=range(3))
def test_what_is_not_http(response):
    with pytest.raises(ValueError):
        wire.Body().feed(response)


class Echo(http.Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.reply(200, json.dumps([self.path, self.headers["Authorization"], body]))


def test_https_with_a_key_and_a_path_prefix(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl, to make a certificate")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    flags = "-x509 -newkey ed25519 -nodes -subj /CN=made-up -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", "req", *flags.split(), "-keyout", key, "-out", certificate], capture_output=True, check=True
    )
    context, server, received = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), http.Server(Echo), bytearray()
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    endpoint = Endpoint(server.url.replace("http", "https") + "/a b", "made-up-key")

    def post():
        return asyncio.run(wire.Wire(endpoint, 60).post("/v1", b"{}", lambda _, block: received.extend(block)))

    with server:
        with pytest.raises(wire.Unreachable, match="certificate verify failed"):
            post()
        monkeypatch.setattr(wire, "_tls", lambda: ssl.create_default_context(cafile=certificate))
        assert post() == 200
    assert json.loads(received) == ["/a%20b/v1", "Bearer made-up-key", "{}"]
