"""Hosts, sessions and turns, against the real server."""

import asyncio
import gc
import json
import re
import shutil
import subprocess
import sys
from unittest import mock

from carrel_host import Host
from support import (
    PACKAGE,
    PATIENCE_SECONDS,
    Case,
    Recorder,
    bash,
    call,
    component,
    probing,
    text_of,
    text_result,
)


class Sessions(Case):
    async def test_the_readmes_example_runs(self):
        example = re.search(r"```python\n(.*?)```", (PACKAGE / "README.md").read_text(), re.S)[1]
        shutil.copy(component("permission_gate"), self.folder / "gate.wasm")
        for answer, verdict in [("n", "`sudo` needs the user's approval"), ("y", "allowed")]:
            with mock.patch.dict("os.environ", PYTHONPATH=str(PACKAGE)):
                ran = subprocess.run(
                    [sys.executable, "-W", "error", "-c", example],
                    cwd=self.folder,
                    input=answer,
                    capture_output=True,
                    text=True,
                    timeout=PATIENCE_SECONDS,
                )
            self.assertEqual(ran.stderr, "")
            self.assertEqual(ran.stdout, f"[gate] Run this command? sudo ls [y/n] {verdict}\n")

    async def test_a_turn_gates_runs_and_filters_calls(self):
        class Shell(Recorder):
            async def run_tool(self, call):
                return text_result("PASSWORD=hunter2hunter2")

        agent = Shell()
        session = await self.open("permission_gate", "secret_redactor", "todo", agent=agent)
        async with session.turn() as turn:
            self.assertEqual(await turn.gate(bash("ls")), {"block": False})
            self.assertIn("approval", (await turn.call_tool(bash("sudo ls")))["blocked"]["reason"])
            shown = text_of((await turn.call_tool(bash("env")))["result"])
            self.assertRegex(shown, "^PASSWORD=(?!hunter)")
            self.assertEqual(text_of(await turn.run_tool(call("todo", add=["a"]))), "1. [ ] a")
        self.assertTrue((await turn.gate(bash("ls")))["block"])
        self.assertTrue((await turn.run_tool(call("todo")))["isError"])

        await session.run_command("todos")
        self.assertEqual(agent.notices[-1], "1. [ ] a")
        self.assertTrue(session.is_subscribed("tool_call"))
        self.assertFalse(session.is_subscribed("context"))
        self.assertEqual((await session.statistics())["extensions"][0]["blocks"], 1)

    async def test_a_reload_waits_for_the_turn_or_is_refused_or_aborts_it(self):
        session = await self.open("permission_gate")
        async with session.turn() as turn:
            await self.fails(session.replace({"type": "reload"}, when_busy="refuse"), "busy")
            reloading = asyncio.create_task(session.reload([]))
            aborted = asyncio.create_task(turn.aborted())
            self.assertTrue((await turn.gate(bash("sudo ls")))["block"])
            self.assertEqual(session.epoch, 1)
        await reloading
        self.assertFalse(await aborted)
        self.assertEqual((session.epoch, session.extensions), (2, ()))

        async with session.turn() as turn:
            replacing = asyncio.create_task(session.replace({"type": "new"}, when_busy="abort"))
            self.assertTrue(await turn.aborted())
        self.assertEqual(await replacing, "done")

        async with session.turn() as turn:
            session.abort()
            self.assertTrue(await turn.aborted())

    async def test_the_state_is_updated_and_a_disposed_session_refuses_calls(self):
        async with await self.open(name="first") as session:
            session.update(idle=False)
            self.assertEqual((session.name, (await session.statistics())["idle"]), ("first", False))
            self.assertEqual(await session.rename("second"), session.name)
            session.update(name=None)
            self.assertIsNone(session.name)
        await session.dispose()
        await self.fails(session.settled(), "disposed")
        self.assertEqual((await self.host.statistics())["sessions"], 0)

    async def test_a_session_that_names_no_extensions_gets_those_of_the_configuration(self):
        config = self.folder / "carrel.toml"
        config.write_text(
            f"[extensions.gate]\nsource = {json.dumps(str(component('permission_gate')))}\n"
            'allow = ["tools.gate", "ui"]\n'
            '[extensions.absent]\nsource = "absent.wasm"\nrequired = false\n'
        )
        agent = Recorder()
        async with Host(config=config) as host, host.open(agent=agent) as session:
            self.assertEqual([each.name for each in session.extensions], ["gate"])
            self.assertEqual(
                [(it["type"], it["extension"]) for it in agent.reports], [("leftOut", "absent")]
            )
            self.assertTrue((await session.gate(bash("sudo ls")))["block"])
            self.assertEqual((await host.open([])).registrations["extensions"], [])
            rest = await host.load_configured(except_=[str(component("permission_gate"))])
            self.assertEqual(rest.extensions, [])

    async def test_a_declared_event_is_checked_and_guarded(self):
        deploy = {
            "name": "before_deploy",
            "needs": "session.read",
            "payload": {"target": {"type": "string", "required": True}},
            "guardedBy": "context.edit",
        }
        self.host = await self.enterAsyncContext(Host(config=False, events=[deploy]))
        session = await self.open("probe", flags=probing(["on", "before_deploy", [["fail", "no"]]]))
        await self.fails(session.emit("before_deploy", {"target": 7}), "invalid", "`target`")
        self.assertIn("stopped", await session.emit("before_deploy", {"target": "staging"}))

    async def test_the_server_drops_an_extension_that_nothing_refers_to(self):
        extension = await self.host.load(component("todo"))
        connection = self.host._server.live
        id = await self.host._server.extensions.id_in(connection, extension)
        del extension
        gc.collect()
        await self.host.statistics()
        opening = connection.request("session/open", {"session": "late", "extensions": [id]})
        await self.fails(opening, "notFound")

    async def test_mistakes_are_named(self):
        await self.fails(self.host.load("absent.wasm"), "load", "absent.wasm")
        with self.assertRaisesRegex(TypeError, "no option `startReason`.*start_reason"):
            self.host.open([], startReason="resume")
        with self.assertRaisesRegex(TypeError, "subclass of `carrel_host.Agent`"):
            self.host.open([], agent=Recorder)
        with self.assertRaisesRegex(TypeError, "`gate.wasm` is not an extension"):
            await self.host.open(["gate.wasm"])
        session = await self.open("probe")
        error = await self.fails(session.run_command("probe", '[["fail", "no"]]'), "extension")
        self.assertEqual(error.failure["extension"], "probe")
