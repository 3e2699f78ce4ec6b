"""The extension that tests/conformance describes."""

import asyncio
import os
from contextlib import suppress
from typing import Any

from carrel import BusMessage, Context, Denied, Extension, Failed, LazyObject, Stale
from carrel.event import (
    BeforeAgentStart,
    Rename,
    SessionBeforeMetadataChange,
    SessionInfoChanged,
    SessionStart,
    ToolCall,
    Verdict,
)

GRANTS = "session.read session.write session.control agent.send tools.register tools.gate ui bus"
MORE_GRANTS = "context.edit env fs.read fs.write"
extension = Extension(
    "conformance", capabilities=dict.fromkeys(f"{GRANTS} {MORE_GRANTS}".split(), "")
)

visits = 0
prompts: asyncio.Queue[str] = asyncio.Queue()
alarms: list[asyncio.Task[int]] = []


@extension.on_activate
def activate(ctx: Context) -> None:
    # In one session, the tools and flags of the five would clash.
    if ctx.variable("CONFORMANCE_RELAY"):
        ctx.listen("to-python", relay)
        return
    if ctx.variable("CONFORMANCE_LAZY"):
        ctx.register_command("scan", scan)
        ctx.on_lazily("context", redact)
        return
    ctx.register_flag("greeting", "What to say", "Hello")
    ctx.register_flag("loud", "Whether to shout", False)
    ctx.on(SessionStart, lambda start, ctx: ctx.notify(f"start {start.reason}"))
    ctx.on(SessionBeforeMetadataChange, propose)
    ctx.on(SessionInfoChanged, echo)
    ctx.on(ToolCall, gate)
    ctx.on(BeforeAgentStart, lambda start, _: prompts.put_nowait(start.prompt))
    ctx.register_tool(count)
    ctx.register_tool(stall)
    ctx.register_tool(linger)
    for handler in commands:
        ctx.register_command(handler.__name__, handler)


def relay(message: BusMessage, ctx: Context) -> None:
    ctx.emit("to-go", message.data | {"via": f"{message.data['via']} python"})


def scan(_: str, ctx: Context) -> None:
    branch = ctx.lazy_branch()
    notes = [entry["data"] for entry in branch if entry.get("customType") == "note"]
    ctx.notify(f"{len(branch)} entries: {' '.join(notes)}")


def redact(event: LazyObject, ctx: Context) -> object:
    def hidden(part: LazyObject) -> object:
        text = part.get("text", "")
        return {**part, "text": text.replace("SECRET", "hidden")} if "SECRET" in text else part

    kept = (message for message in event["messages"] if message["role"] != "custom")
    return {"messages": [{**each, "content": list(map(hidden, each["content"]))} for each in kept]}


def propose(before: SessionBeforeMetadataChange, ctx: Context) -> Rename | None:
    return {"secret": Rename.cancel(), "wip": Rename.to("draft")}.get(before.update.name)


def echo(changed: SessionInfoChanged, ctx: Context) -> None:
    if changed.name and changed.name.startswith("echo"):
        ctx.set_session_name(f"{changed.name}!")


async def gate(call: ToolCall, ctx: Context) -> Verdict:
    command = call.input.get("command", "")
    if command == "throw":
        raise RuntimeError("the gate broke")
    if command == "crash":
        os.abort()
    if command.startswith("peek "):
        with suppress(Denied, Failed):
            ctx.files.read_text(command.removeprefix("peek "))
    if "rm -rf" in command:
        return Verdict.block(f"not {command}")
    if command.startswith("sudo") and not await ctx.confirm("As root?", command):
        return Verdict.block("declined")
    return Verdict.allow()


async def count(to: int, ctx: Context) -> str:
    """Counts aloud"""
    for number in range(1, to + 1):
        ctx.report_progress(f"at {number}")
    return f"counted to {to}, idle={str(ctx.is_idle()).lower()}"


async def stall(ctx: Context) -> str:
    """Waits to be aborted"""
    ctx.report_progress("waiting")
    try:
        await asyncio.sleep(600)
    except asyncio.CancelledError:
        ctx.notify("tidied up")
    return "stopped"


async def linger(ctx: Context) -> None:
    """Ignores an abort"""
    ctx.report_progress("waiting")
    with suppress(asyncio.CancelledError):
        await asyncio.sleep(600)
    await asyncio.sleep(600)


commands: list[Any] = []
command = commands.append


@command
def flags(_: str, ctx: Context) -> None:
    ctx.notify(f"greeting={ctx.flag('greeting')} loud={str(ctx.flag('loud')).lower()}")


@command
def idle(_: str, ctx: Context) -> None:
    ctx.notify(f"idle={str(ctx.is_idle()).lower()}")


@command
def visit(_: str, ctx: Context) -> None:
    global visits
    visits += 1
    ctx.notify(f"visit {visits}")


@command
def rename(name: str, ctx: Context) -> None:
    ctx.set_session_name(name)


@command
def name(_: str, ctx: Context) -> None:
    ctx.notify(ctx.session_name() or "unnamed")


@command
async def order(_: str, ctx: Context) -> None:
    drink = await ctx.select("Which drink?", ["tea", "coffee"])
    ctx.notify(f"{drink} for {await ctx.input('For whom?') or 'nobody'}" if drink else "nothing")


@command
def save(text: str, ctx: Context) -> None:
    ctx.files.write("saved.txt", text)


@command
def read(path: str, ctx: Context) -> None:
    try:
        ctx.notify(ctx.files.read_text(path).rstrip())
    except Denied:
        ctx.notify("denied")
    except Failed as error:
        ctx.notify("no such file" if error.code == "ENOENT" else error.code)


@command
async def leave(how: str, ctx: Context) -> None:
    await ctx.new_session()
    try:
        ctx.append_entry("late")
    except Stale as stale:
        if how == "aloud":
            raise RuntimeError(f"stale after {stale.ended_by}") from None


@command
def late(_: str, ctx: Context) -> None:
    ctx.notify(f"{sum(entry.custom_type == 'late' for entry in ctx.branch())} late")


@command
def crash(_: str, ctx: Context) -> None:
    os.abort()


@command
async def prompt(text: str, ctx: Context) -> None:
    ctx.send_user_message(text)
    await ctx.wait_for_idle()
    ctx.notify("idle again")


@command
async def sleep(text: str, ctx: Context) -> None:
    while not prompts.empty():
        prompts.get_nowait()
    ctx.send_user_message(text)
    ctx.notify(f"woken by {await prompts.get()}")


@command
def wind(_: str, ctx: Context) -> None:
    alarms.append(asyncio.create_task(asyncio.sleep(0.02, 20)))


@command
async def alarm(_: str, ctx: Context) -> None:
    ctx.notify(f"rang after {await alarms.pop()} ms")
