"""Lets the scenarios beside it reach every part of the Python SDK, through /eval."""

import ast
import asyncio
import dataclasses
import enum
import importlib
import inspect
import random
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import helper

import carrel
from carrel import Context, Extension, ToolOutput, event

GRANTS = """session.read session.write session.control agent.send context.edit tools.register
    tools.gate tools.control model ui bus env fs.read fs.write exec net"""
extension = Extension("tour", capabilities=dict.fromkeys(GRANTS.split(), ""))
colour = extension.flag("colour", "A flag without a default")


async def refusal(work: Any) -> str:
    try:
        await work
    except (Exception, asyncio.CancelledError) as error:
        return type(error).__name__
    return "none"


names = {"asyncio": asyncio, "carrel": carrel, "event": event, "random": random}
names |= {"colour": colour, "refusal": refusal, "helper": helper, "use": importlib.import_module}


@extension.command("eval", complete=lambda prefix, _: [f"{prefix}1", (f"{prefix}2", "two")])
async def evaluate(source: str, ctx: Context) -> None:
    """Shows what an expression gives"""
    code = compile(source, "<eval>", "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    names["ctx"] = ctx
    value = eval(code, names)
    value = await value if code.co_flags & inspect.CO_COROUTINE else value
    if value is not None:
        ctx.notify(value if isinstance(value, str) else repr(value))


@extension.command
async def fail(_: str, ctx: Context) -> None:
    await asyncio.sleep(0)
    helper.divide(0)


@extension.command
async def group(_: str, ctx: Context) -> None:
    rang = asyncio.Event()
    async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        waiter = tasks.create_task(rang.wait())
        asyncio.get_running_loop().call_later(0.001, rang.set)
    ctx.notify(f"rang: {waiter.result()}")


@extension.command
async def imports(_: str, ctx: Context) -> None:
    import fractions

    ctx.notify(str(fractions.Fraction(2, 4)))


@extension.command
async def stream(text: str, ctx: Context) -> None:
    with ctx.programs.spawn("cat") as child:
        await child.write(text)
        child.close_input()
        output = b"".join([piece async for _, piece in child])
    ctx.notify(f"{output.decode()}: {child.status}")


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Address(TypedDict):
    street: str
    floor: NotRequired[int]


@dataclasses.dataclass
class Item:
    name: Annotated[str, "What it is called"]
    size: Size = Size.SMALL


@extension.tool(name="order", prepare_arguments=lambda given: {"items": []} | given)
def place_order(
    items: list[Item], to: Address | None = None, speed: Literal["slow", "fast"] = "slow"
) -> ToolOutput:
    """Places an order"""
    return ToolOutput(f"{items} {to} {speed}", details={"count": len(items)})


@extension.tool
async def nested(ctx: Context) -> str:
    """Calls another tool"""
    return (await ctx.execute_tool("order", {"items": []})).text


@extension.tool
async def asking(ctx: Context) -> bool:
    """Waits for the user"""
    try:
        return await ctx.confirm("Go on?")
    finally:
        await asyncio.sleep(0.001)
        ctx.notify("tidied up")


@extension.tool
async def busy(ctx: Context) -> bool:
    """Computes until it is aborted, and only then waits"""
    ctx.report_progress("computing")
    while not ctx.is_aborted():
        pass
    return await asking(ctx)
