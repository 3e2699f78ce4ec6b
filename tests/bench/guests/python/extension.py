from carrel import Context, Extension
from carrel.event import ToolCall, Verdict

extension = Extension("bench-gate", capabilities={"tools.gate": "to block rm -rf"})


@extension.on(ToolCall)
async def gate(call: ToolCall, ctx: Context) -> Verdict:
    if call.tool_name == "bash" and "rm -rf" in call.input.get("command", ""):
        return Verdict.block("rm -rf is not allowed")
    return Verdict.allow()
