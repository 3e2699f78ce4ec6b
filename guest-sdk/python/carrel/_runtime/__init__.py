"""What runs inside the component, below the public classes.

The host starts a component-model task for each call. Such a task can wait only for imports that
it has joined, and must give its answer itself. asyncio knows no such borders: any task may wake
any other. So there is one event loop (`loop`), run by whichever component-model task is awake. An
import belongs to the task that happened to start it (`imports`). A call whose handler is waiting
parks in the host, to be woken by the task that sees the handler end (`calls`).
"""
