import asyncio
import json
import shutil
import socket
import ssl
import struct
import subprocess
from functools import partial
from itertools import pairwise

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.probes.client import wire
from preflight.probes.client.endpoint import Endpoint
from tests.support import http

TEXT = b"one\r\n\r\n0\r\n\r\ntwo"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n5;x=y\r\none\r\n\r\nA\r\n\r\n0\r\n\r\ntwo\r\n0\r\n\r\n"
SIZED = b"HTTP/1.1 400 Bad Request\r\ncontent-length: 15\r\n\r\n" + TEXT
UNTIL_CLOSED = b"HTTP/1.0 200 OK\r\nX-Content-Length: 1\r\n\r\n" + TEXT


def received(*writes, reset=False, enough=b"never"):
    """The body that arrives from a server that sends these bytes, and then closes or resets the connection."""
    body = bytearray()

    async def serve(reader, writer):
        await reader.readuntil(b"{}")
        for data in writes:
            writer.write(data)
            await asyncio.sleep(0.001)
        if reset:
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        writer.transport.abort()

    async def post():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            endpoint = Endpoint(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
            await wire.Wire(endpoint, 10).post("/", b"{}", lambda _, block: body.extend(block) or enough in body)

    asyncio.run(post())
    return body


@pytest.mark.parametrize("response", [CHUNKED, SIZED, UNTIL_CLOSED], ids=["chunked", "sized", "until closed"])
@given(cuts=st.sets(st.integers(0, len(CHUNKED))))
def test_each_framing_however_it_is_split(response, cuts):
    assert received(*(response[start:end] for start, end in pairwise([0, *sorted(cuts), len(CHUNKED)]))) == TEXT


@pytest.mark.parametrize("response", [CHUNKED, SIZED], ids=["chunked", "sized"])
def test_a_response_that_is_cut_may_not_end(response):
    for end in range(len(response)):
        with pytest.raises(ConnectionError):
            received(response[:end])


@pytest.mark.parametrize("response", [b"", CHUNKED[:-9], SIZED[:-1], UNTIL_CLOSED], ids=range(4))
def test_a_reset_is_never_the_end_of_a_response(response):
    with pytest.raises(ConnectionError, match="reset by peer"):
        received(response, reset=True)


@pytest.mark.parametrize("reset", [True, False])
def test_what_follows_the_last_event_does_not_matter(reset):
    assert received(CHUNKED[:-5], reset=reset, enough=b"two") == TEXT


@pytest.mark.parametrize(
    "writes",
    [[b"SSH-2.0\r\n\r\n"], [b"x" * 70_000], [CHUNKED.replace(b"5;", b"z;")], [CHUNKED[:-5], b"z\r\n"]],
    ids=range(4),
)
def test_what_is_not_http(writes):
    with pytest.raises(ConnectionError, match="not HTTP"):
        received(*writes)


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
    context, server, echoed = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), http.Server(Echo), bytearray()
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    endpoint = Endpoint(server.url.replace("http", "https") + "/a b", "made-up-key")

    def post():
        return asyncio.run(wire.Wire(endpoint, 60).post("/v1", b"{}", lambda _, block: echoed.extend(block)))

    with server:
        with pytest.raises(wire.Unreachable, match="certificate verify failed"):
            post()
        trusting = ssl.create_default_context(cafile=certificate)
        monkeypatch.setattr(aiohttp, "TCPConnector", partial(aiohttp.TCPConnector, ssl=trusting))
        assert post() == 200
    assert json.loads(echoed) == ["/a%20b/v1", "Bearer made-up-key", "{}"]


@pytest.mark.filterwarnings("error")  # as in a user's own test suite
def test_a_prompt_of_megabytes_is_sent_without_a_warning():
    prompt, echoed = "word " * 2**19, bytearray()
    with http.Server(Echo) as server:
        asyncio.run(wire.Wire(Endpoint(server.url), 60).post("/", prompt.encode(), lambda _, part: echoed.extend(part)))
    assert json.loads(echoed)[2] == prompt
