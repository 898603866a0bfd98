import httpx
import pytest
from campaigns.processes import wait_for
from campaigns.stand_in import Lab


class Api:
    """A Prefect server's REST API, read without Prefect's client."""

    def __init__(self, url):
        self.url = url

    def call(self, method, path, body=None):
        def answer():
            # Prefect 3.5 can answer nothing for the 60 s that it waits for a lock in SQLite.
            reply = httpx.request(method, self.url + path, json=body, timeout=90, trust_env=False)
            # 503 is how Prefect asks a client to try again while SQLite is busy.
            return reply.status_code != 503 and reply

        reply = wait_for(answer, 60)
        return reply.raise_for_status().json() if reply.content else None

    def find(self, kind, **filters):
        return self.call("POST", f"/{kind}/filter", filters)

    def of_run(self, kind, run):
        return self.find(kind, flow_runs={"id": {"any_": [run["id"]]}})

    def logs(self, run):
        return self.find("logs", logs={"flow_run_id": {"any_": [run["id"]]}})

    def events(self, name):
        return self.find("events", filter={"event": {"prefix": [name]}})["events"]


@pytest.fixture(scope="session")
def api_at():
    return Api


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
