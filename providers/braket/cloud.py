"""Braket's QPUs and managed simulators, with one task for each slice."""

import json
import os
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from botocore.exceptions import ClientError
from braket.aws import AwsSession
from braket.ir.openqasm import Program

from qassay.circuits.model import Circuit, Counts
from qassay.configs.calibration import Calibration
from qassay.errors import BackendError, InputError
from qassay.providers.braket.account import Account
from qassay.providers.braket.device import BraketDevice
from qassay.providers.braket.programs import read_counts
from qassay.providers.protocol import Device, JobStatus, Request, UnusableResultsError
from qassay.runs.records import Executable
from qassay.verdicts.results import Cost

KEY_TAG = "qassay-key"

_CLOCK_ERROR = timedelta(hours=1)
"""More than AWS lets a client's clock be wrong by."""


class BraketCloud:
    """`braket:ARN`, with the user's usual AWS credentials and results bucket."""

    def __init__(self, arn: str, calibration: Calibration | None) -> None:
        self._arn, self._given = arn, calibration
        self._account = Account()

    @cached_property
    def _device(self) -> BraketDevice:
        with self._account.translated():
            reply = self._account.session(self._arn).get_device(self._arn)
            name = reply["deviceName"]
            if reply["deviceStatus"] == "RETIRED":
                raise InputError(f"{name} is retired. Choose another device.")
            if reply["deviceStatus"] == "OFFLINE":
                raise BackendError(f"{name} is offline. Try again later.")
            document = json.loads(reply["deviceCapabilities"])
            return BraketDevice(name, document, self._given, is_qpu=reply["deviceType"] == "QPU")

    def device(self) -> Device:
        return self._device.description

    def compile(self, circuit: Circuit, *, seed: int) -> Executable:
        return self._device.compile(circuit, seed=seed)

    def estimate(self, request: Request) -> Cost:
        (executable,) = request.executables
        return Cost(usd=self._device.price(executable.circuit, request.shots))

    def submit(self, request: Request) -> str:
        (executable,) = request.executables
        with self._account.translated():
            session = self._account.session(self._arn)
            bucket, prefix = _destination(session)
            # `AwsDevice.run` would send a random token, which protects nothing after a crash.
            arn = session.create_quantum_task(
                clientToken=request.key,
                tags={KEY_TAG: request.key},
                deviceArn=self._arn,
                action=Program(source=executable.payload).json(),
                shots=request.shots,
                outputS3Bucket=bucket,
                outputS3KeyPrefix=prefix,
            )
            return str(arn)

    def find(self, key: str, *, since: datetime) -> str | None:
        earliest = f"{since.astimezone(UTC) - _CLOCK_ERROR:%Y-%m-%dT%H:%M:%SZ}"
        filters = [
            {"name": "deviceArn", "operator": "EQUAL", "values": [self._arn]},
            {"name": "createdAt", "operator": "GTE", "values": [earliest]},
        ]
        with self._account.translated():
            client = self._account.session(self._arn).braket_client
            for page in client.get_paginator("search_quantum_tasks").paginate(filters=filters):
                for task in page["quantumTasks"]:
                    if task.get("tags", {}).get(KEY_TAG) == key:
                        return str(task["quantumTaskArn"])
        return None

    def status(self, job_id: str) -> JobStatus:
        with self._account.translated():
            task = self._task(job_id)
            reason = self._account.without_keys(task.get("failureReason", ""))
            return {
                "COMPLETED": JobStatus("done"),
                "FAILED": JobStatus("failed", reason),
                "CANCELLED": JobStatus("cancelled", reason),
                "RUNNING": JobStatus("running"),
            }.get(task["status"], JobStatus("queued"))

    def _task(self, job_id: str) -> Any:
        return self._account.session(job_id).braket_client.get_quantum_task(quantumTaskArn=job_id)

    def results(self, job_id: str, request: Request) -> list[Counts]:
        (executable,) = request.executables
        with self._account.translated():
            task = self._task(job_id)
            result = _download(self._account.session(job_id), task)
            successful = task.get("numSuccessfulShots")
        try:
            if successful is None:
                successful = result.get("taskMetadata", {}).get("numSuccessfulShots")
            return [read_counts(result, executable.circuit, successful=successful)]
        except (AttributeError, TypeError, ValueError) as error:
            raise UnusableResultsError("Its results.json is not a gate task's result.") from error

    def cancel(self, job_id: str) -> None:
        with self._account.translated():
            try:
                self._account.session(job_id).cancel_quantum_task(job_id)
            except ClientError as error:
                # A conflict means that it has started or ended, and its status says which.
                if error.response["Error"]["Code"] != "ConflictException":
                    raise


def _download(session: Any, task: Any) -> Any:
    """Return a task's result document. The SDK's result object would invent shots from it."""
    bucket, key = task["outputS3Bucket"], f"{task['outputS3Directory']}/results.json"
    try:
        return json.loads(session.retrieve_s3_object_body(bucket, key))
    except ValueError as error:
        raise UnusableResultsError(f"s3://{bucket}/{key} is not JSON.") from error
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
            raise UnusableResultsError(f"s3://{bucket}/{key} is gone.") from None
        raise


def _destination(session: Any) -> tuple[str, str]:
    """Return the bucket and folder for results, chosen as the SDK chooses them."""
    uri = os.environ.get("AMZN_BRAKET_TASK_RESULTS_S3_URI")
    try:
        bucket, prefix = (
            AwsSession.parse_s3_uri(uri) if uri else (session.default_bucket(), "tasks")
        )
    except ValueError as error:
        raise InputError(f"No bucket for Braket's results: {error}") from error
    return bucket, prefix
