from carrel import Context, Extension
from carrel.event import ToolCall, Verdict

extension = Extension(
    "my-extension",
    version="0.1.0",
    description="Blocks rm -rf, counts words and says hello",
    capabilities={
        "tools.gate": "to block rm -rf",
        "tools.register": "to add word_count",
        "ui": "to add /hello",
    },
)


@extension.on(ToolCall)
async def gate(call: ToolCall, ctx: Context) -> Verdict:
    if call.tool_name == "bash" and "rm -rf" in call.input.get("command", ""):
        return Verdict.block("rm -rf is not allowed")
    return Verdict.allow()


@extension.tool
async def word_count(text: str) -> int:
    """Count the words in a text"""
    return len(text.split())


@extension.command
async def hello(name: str, ctx: Context) -> None:
    """Say hello"""
    ctx.notify(f"Hello, {name or 'world'}!")
