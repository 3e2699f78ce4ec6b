"""Large and odd values."""

import asyncio
import json
import math
import unittest

from carrel_host import _json
from support import Case, bash, text_of, text_result

MIB = 1024 * 1024


class Messages(Case):
    async def test_any_string_comes_back_the_same(self):
        text = 'half \ud83d, \\\udc00, whole \U0001f600, \u2028\r\n\0 "é"'
        async with (await self.open()).turn() as turn:
            self.assertEqual(text_of(await turn.filter_result(bash("ls"), text_result(text))), text)

    async def test_it_reads_while_it_writes_more_than_the_server_will_hold(self):
        results = [text_result("x" * (size * MIB)) for size in (63, 8, 8)]
        async with (await self.open()).turn() as turn:
            filtered = await asyncio.gather(*(turn.filter_result(bash("ls"), it) for it in results))
        self.assertEqual([len(text_of(it)) / MIB for it in filtered], [63, 8, 8])

    async def test_what_cannot_be_sent_is_blocked(self):
        async with (await self.open()).turn() as turn:
            for command, cause in [
                ("é" * (32 * MIB), "at most 67108864 bytes"),
                (b"ls", "plain JSON"),
                (math.nan, "plain JSON"),
            ]:
                self.assertIn(cause, (await turn.gate(bash(command)))["reason"])
            self.assertEqual(await turn.gate(bash("ls")), {"block": False})


class Decoding(unittest.TestCase):
    def test_values_past_pythons_limits_are_read(self):
        core = {"a]": ['"{', "\\", -1.5e3, 7, True, None, {}, []], "": "\ud83d"}
        value = _json.decode(b'{"k": [' * 50_000 + json.dumps(core).encode() + b"]}" * 50_000)
        for _ in range(50_000):
            [value] = value["k"]
        self.assertEqual(value, core)
        self.assertEqual(_json.decode(b"[1, " + b"9" * 5000 + b"]"), [1, math.inf])
