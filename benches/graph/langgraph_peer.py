"""LangGraph as a contestant: `plain|delta WORKLOAD SIZE PRELOAD DATABASE`."""

import asyncio
import json
import operator
import random
import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

Values = dict[str, Any]

CONFIG = {"recursion_limit": 1_000_000, "configurable": {"thread_id": "run"}}
RUN_STEPS = 10


def extend(messages: list[str], writes: Sequence[list[str]]) -> list[str]:
    return messages + [message for write in writes for message in write]


class Plain(TypedDict):
    n: Annotated[int, operator.add]
    msgs: Annotated[list[str], operator.add]


class Delta(TypedDict):
    n: Annotated[int, operator.add]
    msgs: Annotated[list[str], DeltaChannel(extend, snapshot_frequency=100)]


def message() -> str:
    return random.randbytes(512).hex()


def count(_: Values) -> Values:
    return {"n": 1}


def append(_: Values) -> Values:
    return {"n": 1, "msgs": [message()]}


async def nap(state: Values) -> Values:
    await asyncio.sleep(0.1)
    return append(state)


def cycle(schema: type, steps: int, node: Callable[[Values], Any]) -> StateGraph:
    g = StateGraph(schema).add_node("a", node).add_node("b", node).add_edge(START, "a").add_edge("a", "b")
    return g.add_conditional_edges("b", lambda state: END if state["n"] >= steps else "a")


def fan_out(branches: int) -> StateGraph:
    g = StateGraph(Plain).add_node("pre", lambda _: {}).add_node("each", count).add_node("join", lambda _: {})
    g.add_conditional_edges("pre", lambda _: [Send("each", {"index": n}) for n in range(branches)])
    return g.add_edge(START, "pre").add_edge("each", "join").add_edge("join", END)


def prepare(mode: str, workload: str, size: int, preload: int, database: str) -> Callable[[], int]:
    start = {"n": 0, "msgs": [message() for _ in range(preload)]}
    if workload == "journal":
        connection = sqlite3.connect(database, check_same_thread=False)
        connection.execute("PRAGMA synchronous = FULL")
        saver = SqliteSaver(connection)
        saver.setup()
        graph = cycle(Delta if mode == "delta" else Plain, size, append).compile(checkpointer=saver)
        return lambda: len(graph.invoke(start, CONFIG, durability="sync")["msgs"])
    if workload == "memory":
        graph = cycle(Plain, RUN_STEPS, nap).compile()

        async def many() -> int:
            ends = await asyncio.gather(*(graph.ainvoke(start, CONFIG) for _ in range(size)))
            return sum(len(end["msgs"]) for end in ends) // RUN_STEPS

        return lambda: asyncio.run(many())
    graph = (cycle(Plain, size, count) if workload == "cycle" else fan_out(size)).compile()
    return lambda: graph.invoke(start, CONFIG)["n"]


def main() -> None:
    mode, workload, size, preload, database = sys.argv[1:]
    work = prepare(mode, workload, int(size), int(preload), database)
    wall, cpu = time.perf_counter(), time.process_time()
    total = work()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    print(json.dumps({"count": total, "wall": wall, "cpu": cpu, "peak_kib": peak}))


if __name__ == "__main__":
    main()
