"""A server that dies, hangs or will not start."""

import asyncio
import os
import shutil
import signal
from unittest import mock

from carrel_host import Host, _watchdog
from support import (
    Case,
    Recorder,
    Undecided,
    bash,
    component,
    kill,
    probing,
    text_of,
    text_result,
    until,
)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


class Servers(Case):
    async def test_when_it_dies_calls_fail_and_the_rest_of_the_turn_is_stopped(self):
        agent = Undecided()
        session = await self.open("permission_gate", agent=agent, info={"hasUI": True})
        turn = await session.turn()
        waits = [turn.gate(bash("sudo ls")), turn.aborted(), session.turn()]
        gating, aborted, queued = map(asyncio.create_task, waits)
        await until(lambda: agent.is_asked)
        await kill(self.host)

        reason = "Blocked: `carrel serve` was killed by SIGKILL"
        self.assertEqual(await gating, {"block": True, "reason": reason})
        self.assertTrue(await aborted)
        await self.fails(queued, "exited")
        await until(lambda: agent.is_withdrawn)

        await session.reopen()
        self.assertEqual((await turn.gate(bash("ls")))["reason"], reason)
        self.assertEqual((await turn.call_tool(bash("ls")))["blocked"]["reason"], reason)
        withheld = await turn.filter_result(bash("ls"), text_result("secret"))
        self.assertRegex(text_of(withheld), "^The result was withheld: .*SIGKILL$")

    async def test_the_next_use_reopens_each_session_with_its_guards_shut(self):
        agent = Recorder()
        flags = probing(["on", "session_start", [["log", "$/event"]]])
        session = await self.open("permission_gate", "probe", agent=agent, flags=flags)
        sibling = await self.host.open(session.extensions[:1])
        await session.rename("mine")
        session.update(idle=False, flags=None)
        await kill(self.host)

        for verdict in await asyncio.gather(session.gate(bash("ls")), sibling.gate(bash("ls"))):
            self.assertIn("restarted and has lost its state", verdict["reason"])
        self.assertEqual([event["reason"] for event in agent.logged], ["startup", "restart"])
        self.assertIn({"type": "restarted", "extension": "permission_gate"}, agent.reports)
        self.assertEqual((session.name, (await session.statistics())["idle"]), ("mine", False))
        self.assertEqual((await self.host.statistics())["instances"], 3)
        session.update(idle=True)
        await session.reload()
        self.assertEqual(await session.gate(bash("ls")), {"block": False})

    async def test_the_user_may_let_a_restarted_guard_go_on(self):
        class Recovering(Recorder):
            async def recover(self, failure):
                return self.choice

        agent = Recovering()
        session = await self.open("permission_gate", agent=agent, info={"hasUI": True})
        await kill(self.host)
        for agent.choice, is_blocked in [(None, True), ("retry", False)]:
            self.assertEqual((await session.gate(bash("ls")))["block"], is_blocked)

    async def test_a_session_stays_shut_while_its_gate_no_longer_loads(self):
        agent = Recorder()
        gate = shutil.copy(component("permission_gate"), self.folder)
        todo = shutil.copy(component("todo"), self.folder)
        extensions = [await self.host.load(gate, allow=["tools.gate"])]
        extensions.append(await self.host.load(todo, allow=["tools.register", "ui"]))
        session = await self.host.open(extensions, agent=agent)
        os.remove(gate)
        os.remove(todo)
        await kill(self.host)
        await self.fails(session.turn(), "load")

        shutil.copy(component("permission_gate"), gate)
        await session.reopen()
        self.assertEqual(session.registrations["extensions"], ["permission_gate"])
        self.assertIn(("leftOut", "todo"), [(it["type"], it["extension"]) for it in agent.reports])

    async def test_a_stuck_server_is_killed_and_what_waited_for_it_is_stopped(self):
        turn = await (await self.open("permission_gate")).turn()
        pid = self.host.pid
        os.kill(pid, signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        with mock.patch.object(_watchdog, "TICK_SECONDS", 0.001):
            verdict = await turn.gate(bash("x" * 1_000_000))
        self.assertRegex(verdict["reason"], "did not answer for .* seconds, and was killed")
        await until(lambda: not is_running(pid))

    async def test_closing_ends_it_for_good(self):
        session = await self.open()
        pid = self.host.pid
        await self.host.close()
        self.assertFalse(is_running(pid))
        await self.fails(session.turn(), "disposed")
        await session.dispose()

    async def test_a_program_that_is_not_carrel_is_named_as_the_cause(self):
        for binary, cause in [
            ("echo", "printed 'serve', so it is not `carrel serve`"),
            ("false", "exited with status 1"),
            (self.folder / "absent", "there is no such program; put `carrel` on the PATH"),
        ]:
            async with Host(binary=binary) as host:
                await self.fails(host.info(), "exited", cause)
