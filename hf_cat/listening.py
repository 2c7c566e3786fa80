"""Run a web app on a socket that is bound first, so that a taken port is told before long work."""

import signal
import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from starlette.requests import Request
from starlette.types import ASGIApp

from hf_cat.errors import CatError

GRACE_SECONDS = 10  # for the requests under way, once it is told to stop
MAX_REQUEST_BYTES = 2**20


def bind(host: str, port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or error
        raise CatError(f"Cannot listen on {host}, port {port}: {reason}.") from error
    # Connections inherit this. Without it, a reply in two writes waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def names_this_machine(host: str, names: Collection[str], any_address: bool = False) -> bool:
    """Another site can point its own name at this machine, but it cannot be a bare address."""
    name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]").lower()
    if name == "localhost" or name in names:
        return True
    with suppress(ValueError):
        return ip_address(name).is_loopback or any_address
    return False


async def body_within_limit(request: Request) -> bytes | None:
    """None if it is too large. A chunked body states no length, so its bytes are counted too."""
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            return None
    return bytes(body)


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # which would hold tokens
        proxy_headers=False,  # since nothing reads a client's address
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def run(app: ASGIApp, listener: socket.socket, announce: Callable[[], None]) -> None:
    """Serve until Ctrl+C, SIGTERM or a closed terminal, and finish the requests under way."""
    server = server_for(app)
    # uvicorn raises the signal again once it has stopped, which would skip the caller's clean-up.
    endings = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # by nohup
        endings.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, server.handle_exit) for number in endings}
    try:
        announce()
        server.run([listener])
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
