"""The real binary and guests, and an agent that keeps what it hears."""

import asyncio
import functools
import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from carrel_host import Agent, CarrelError, Host

PACKAGE = Path(__file__).resolve().parents[1]
CHECKOUT = PACKAGE.parents[1]
TARGET = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target")
# Only so that a test which would hang fails instead.
PATIENCE_SECONDS = 120

GUESTS = {
    "permission_gate": ("examples/extensions", ["tools.gate", "ui"]),
    "secret_redactor": ("examples/extensions", ["session.read", "context.edit", "ui"]),
    "todo": ("examples/extensions", ["tools.register", "session.read", "session.write", "ui"]),
    "probe": (
        "tests/guests",
        ["tools.register", "agent.send", "ui", "session.read", "context.edit"],
    ),
}

os.environ.setdefault("CARREL_BIN", str(TARGET / "debug/carrel"))
os.environ.setdefault("CARREL_CACHE_DIR", str(TARGET / "test-cache"))


@functools.cache
def build(workspace):
    command = ["cargo", "build", "--quiet", "--locked", "--release", "--target", "wasm32-wasip2"]
    command += ["--target-dir", TARGET / "guests"]
    subprocess.run(command, cwd=CHECKOUT / workspace, check=True)


def component(name):
    build(GUESTS[name][0])
    return TARGET / f"guests/wasm32-wasip2/release/{name}.wasm"


def call(tool, **arguments):
    return {"toolCallId": "call", "toolName": tool, "input": arguments}


def bash(command):
    return call("bash", command=command)


def text_result(text):
    return {"content": [{"type": "text", "text": text}]}


def text_of(result):
    return result["content"][0]["text"]


def probing(*steps):
    """The flags that make the probe run these steps when it activates."""
    return {"probe-script-0": json.dumps([["command", "probe"], *steps])}


async def until(condition):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():
            await asyncio.sleep(0.01)


async def kill(host):
    os.kill(host.pid, signal.SIGKILL)
    await until(lambda: host.pid is None)


class Recorder(Agent):
    def __init__(self):
        self.reports = []
        self.logged = []
        self.notices = []

    def report(self, report):
        if report["type"] == "log":
            self.logged.append(json.loads(report["text"]))
        else:
            self.reports.append(report)

    def show(self, extension, notice):
        self.notices.append(notice["text"])


class Undecided(Recorder):
    """A user who never answers."""

    is_asked = False
    is_withdrawn = False

    async def ask(self, extension, dialog):
        self.is_asked = True
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            self.is_withdrawn = True
            raise


class Case(unittest.IsolatedAsyncioTestCase):
    @classmethod
    def setUpClass(cls):
        for name in GUESTS:
            component(name)

    async def asyncSetUp(self):
        loop = asyncio.get_running_loop()
        loop.slow_callback_duration = PATIENCE_SECONDS
        troubles = []
        loop.set_exception_handler(lambda _, context: troubles.append(context))
        self.addCleanup(self.assertEqual, troubles, [])

        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        names = ["CARREL_CONFIG_DIR", "CARREL_DATA_DIR", "PI_CODING_AGENT_DIR"]
        folders = {name: str(self.folder / name) for name in names}
        self.enterContext(mock.patch.dict(os.environ, folders, CARREL_CONFIG=""))
        self.host = await self.enterAsyncContext(Host(config=False))

    async def open(self, *names, **options):
        extensions = [await self.host.load(component(it), allow=GUESTS[it][1]) for it in names]
        return await self.host.open(extensions, **options)

    async def fails(self, awaitable, kind, pattern=""):
        with self.assertRaises(CarrelError) as caught:
            await awaitable
        self.assertEqual(caught.exception.kind, kind, caught.exception)
        self.assertIn(pattern, str(caught.exception))
        return caught.exception
