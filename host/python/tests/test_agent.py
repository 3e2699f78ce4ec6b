"""What the server asks of an agent, and cancelling in both directions."""

import asyncio
import json

from carrel_host import Agent, CarrelError
from support import Case, Recorder, Undecided, bash, call, text_of, until


class Agents(Case):
    async def test_the_history_is_the_agents_if_it_answers_for_it(self):
        class Historian(Agent):
            def __init__(self):
                self.stored = []
                self.model = "data, and not an answer"

            async def entries(self, selection):
                return self.stored

            async def append_entry(self, extension, entry):
                self.stored.append({**entry, "id": "1", "parentId": None, "timestamp": "now"})
                return object()

        agent = Historian()
        session = await self.open("todo", agent=agent)
        async with session.turn() as turn:
            await turn.run_tool(call("todo", add=["first"]))
            agent.stored[0]["data"]["add"] = ["edited"]
            self.assertEqual(text_of(await turn.run_tool(call("todo"))), "1. [ ] edited")

    async def test_an_agents_failure_reaches_the_extension(self):
        class Failing(Agent):
            async def entries(self, selection):
                if isinstance(self.outcome, BaseException):
                    raise self.outcome
                return self.outcome

        agent = Failing()
        session = await self.open("todo", agent=agent)
        for agent.outcome, message in [
            (OSError("the disk is full"), "the disk is full"),
            (CarrelError("unsupported", "a history"), "a history"),
            (asyncio.CancelledError(), "was cancelled"),
            ([{"a set"}], "plain JSON"),
        ]:
            await self.fails(session.run_command("todos"), "extension", message)

    async def test_a_failure_in_a_notification_is_logged(self):
        class Failing(Agent):
            def show(self, extension, notice):
                raise OSError("no terminal")

        session = await self.open("todo", agent=Failing())
        with self.assertLogs("carrel_host") as logs:
            await session.run_command("todos")
        self.assertIn("no terminal", logs.output[0])

    async def test_the_agent_may_use_the_session_before_it_starts(self):
        class Early(Agent):
            async def before_start(self, session):
                self.grants = await session.grants("todo")

        agent = Early()
        await self.open("todo", agent=agent)
        self.assertIn("tools.register", agent.grants["allow"])

    async def test_the_agent_takes_a_turn_that_an_extension_asks_for(self):
        class Taker(Recorder):
            async def send_message(self, extension, message, turn):
                self.content = message["content"]
                self.beginning = asyncio.create_task(turn.begin())

        agent = Taker()
        session = await self.open("probe", agent=agent)
        await session.run_command("probe", json.dumps([["messages.send-user-message", "hi", {}]]))
        self.assertEqual(agent.content, "hi")
        async with await agent.beginning as turn:
            self.assertEqual(await turn.gate(bash("ls")), {"block": False})
        await session.settled()


class Cancelling(Case):
    async def test_cancelling_a_gate_withdraws_its_dialog(self):
        agent = Undecided()
        session = await self.open("permission_gate", agent=agent, info={"hasUI": True})
        async with session.turn() as turn:
            gating = asyncio.create_task(turn.gate(bash("sudo ls")))
            await until(lambda: agent.is_asked)
            gating.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await gating
            await until(lambda: agent.is_withdrawn)
            self.assertEqual(await turn.gate(bash("ls")), {"block": False})

    async def test_a_turn_that_is_cancelled_while_it_waits_gives_up_its_place(self):
        session = await self.open()
        first = await session.turn()
        waiting = asyncio.create_task(session.turn())
        await session.statistics()
        first.end()
        waiting.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await waiting
        async with session.turn() as turn:
            self.assertEqual(await turn.gate(bash("ls")), {"block": False})

    async def test_a_session_that_is_cancelled_while_it_opens_is_disposed(self):
        class Slow(Undecided):
            async def before_start(self, session):
                await self.ask("", {})

        agent = Slow()
        opening = asyncio.create_task(self.open("todo", agent=agent))
        await until(lambda: agent.is_asked)
        opening.cancel()
        await until(lambda: agent.is_withdrawn and not self.host._server.live.listeners)
        self.assertEqual((await self.host.statistics())["sessions"], 0)

    async def test_cancelling_one_caller_leaves_the_server_starting_for_another(self):
        first, second = (asyncio.create_task(self.host.info()) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        self.assertEqual((await second)["protocol"], 1)
