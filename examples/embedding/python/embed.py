"""Asks a sandboxed gate about shell commands: python embed.py GATE COMMAND..."""

import itertools
import json
import os
import subprocess
import sys
from typing import IO, Any


class Carrel:
    """A client that makes one request at a time, and is the agent while it waits."""

    def __init__(self, to_server: IO[str], from_server: IO[str]) -> None:
        self.to_server, self.from_server = to_server, from_server
        self.ids = itertools.count(1)

    def send(self, **message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.to_server, flush=True)

    def request(self, method: str, **params: Any) -> Any:
        self.send(id=next(self.ids), method=method, params=params)
        for message in map(json.loads, self.from_server):
            if "error" in message:
                sys.exit(f"error: {message['error']['message']}")
            if "result" in message:
                return message["result"]
            if message["method"] == "agent/ask":
                self.send(id=message["id"], result=ask(message["params"]))
            elif message["method"] == "agent/report":
                print(message["params"]["report"], file=sys.stderr)
        sys.exit("error: the server has gone")


def ask(params: dict[str, Any]) -> bool | None:
    dialog = params["dialog"]
    if dialog["type"] != "confirm":
        return None
    return input(f"[{params['extension']}] {dialog['title']} {dialog['message']} [y/n] ") == "y"


def main(source: str, *commands: str) -> None:
    serve, pipe = [os.environ.get("CARREL_BIN", "carrel"), "serve"], subprocess.PIPE
    with subprocess.Popen(serve, stdin=pipe, stdout=pipe, encoding="utf-8") as server:
        assert server.stdin and server.stdout
        request = Carrel(server.stdin, server.stdout).request
        request("initialize", protocol=1)
        gate = request("extension/load", source=source, allow=["tools.gate", "ui"])["id"]
        agent = {"answers": ["ask"], "info": {"hasUI": True}}
        request("session/open", session="main", extensions=[gate], **agent)

        request("turn/begin", session="main", turn="first")
        for index, command in enumerate(commands):
            call = {"toolCallId": str(index), "toolName": "bash", "input": {"command": command}}
            verdict = request("turn/gate", session="main", turn="first", call=call)
            print(f"blocked: {verdict['reason']}" if verdict["block"] else f"allowed: {command}")
        request("turn/end", session="main", turn="first")
        request("session/dispose", session="main")


if __name__ == "__main__":
    main(*sys.argv[1:])
