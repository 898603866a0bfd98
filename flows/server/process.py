"""The process that holds a Prefect server on loopback for as long as its standard input is open.

Tying it to a pipe means that it ends with its parent, however the parent ends. It prints the
API's address once it answers there.
"""

import gc
import json
import os
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_STALL_SECONDS = 20
_IDS_PER_QUERY = 200
_FINAL_STATES = ["COMPLETED", "FAILED", "CANCELLED", "CRASHED"]


class Backlog:
    """Wraps the server's app to learn which of the events it accepted are not yet stored.

    Task runs reach a server as events, which wait in memory. Stopping it at once loses them.
    """

    def __init__(self, app: Callable[[Message, Receive, Send], Awaitable[None]]) -> None:
        self._app = app
        self._ended_tasks: list[str] = []
        self._last_event: str | None = None

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        async def noting() -> Message:
            message = await receive()
            if text := message.get("text"):
                self._note(json.loads(text))
            return message

        carries_events = scope["type"] == "websocket" and scope["path"].endswith("/events/in")
        await self._app(scope, noting if carries_events else receive, send)

    def _note(self, event: dict[str, Any]) -> None:
        if "resource" not in event:
            return
        self._last_event = event["id"]
        kind, _, run_id = event["resource"]["prefect.resource.id"].rpartition(".")
        state = event["resource"].get("prefect.state-type")
        if kind == "prefect.task-run" and state in _FINAL_STATES:
            self._ended_tasks.append(run_id)

    def wait(self) -> None:
        """Return when everything is in the database, or when storing has stalled."""
        from prefect.client.orchestration import get_client

        with get_client(sync_client=True) as client:

            def stored_tasks(ids: set[str]) -> int:
                wanted = {"id": {"any_": list(ids)}, "state": {"type": {"any_": _FINAL_STATES}}}
                reply = client.request("POST", "/task_runs/count", json={"task_runs": wanted})
                return int(reply.json())

            def stored_events(ids: set[str]) -> int:
                wanted = {"filter": {"id": {"id": list(ids)}}, "limit": 1}
                return int(client.request("POST", "/events/filter", json=wanted).json()["total"])

            # Older tasks are long stored in a server that has run for days.
            ended = self._ended_tasks[-100_000:]
            checks = [
                (stored_tasks, set(ended[start : start + _IDS_PER_QUERY]))
                for start in range(0, len(ended), _IDS_PER_QUERY)
            ]
            if self._last_event:
                checks.append((stored_events, {self._last_event}))
            for count, ids in checks:
                best, deadline = 0, time.monotonic() + _STALL_SECONDS
                while (stored := count(ids)) < len(ids):
                    if stored > best:
                        best, deadline = stored, time.monotonic() + _STALL_SECONDS
                    if time.monotonic() > deadline:
                        return
                    time.sleep(0.1)


def main(port: int, *, full: bool) -> None:
    """Serve on `port`, or on any free one if it is 0. `full` adds the UI and the scheduler."""
    listener = socket.create_server(("127.0.0.1", port))
    # asyncio sets this only on sockets that name their protocol; without it replies wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    api_url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    os.environ["PREFECT_API_URL"] = api_url
    announcement = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    # Building the app makes millions of objects and no garbage.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    backlog = Backlog(create_app(ephemeral=not full))
    config = uvicorn.Config(
        backlog, interface="asgi3", lifespan="on", log_level="error", timeout_keep_alive=60
    )
    server = uvicorn.Server(config)
    gc.freeze()
    gc.enable()

    def follow_parent() -> None:
        try:
            while not server.started:
                time.sleep(0.02)
            print(api_url, file=announcement, flush=True)
            while os.read(sys.stdin.fileno(), 1):
                pass
            backlog.wait()
        finally:
            # Everything is committed, and an orderly stop of Prefect's services takes seconds.
            os._exit(0)

    threading.Thread(target=follow_parent, daemon=True).start()
    server.run(sockets=[listener])


if __name__ == "__main__":
    main(int(sys.argv[1]), full=sys.argv[2] == "full")
