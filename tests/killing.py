"""A script that kills a change to a gallery's file at one SQL statement after another."""

_KILLING = """
import itertools, os, shutil, signal, sqlite3, sys
from sclera_keras import {imported}

original, connect = sys.argv[1], sqlite3.connect
for fatal in itertools.count(step={step}):
    gallery = shutil.copy(original, f"{{original}}.{{fatal}}{suffix}")
    if not os.fork():
        statements = itertools.count()

        def doomed(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.execute("PRAGMA cache_size = 1")  # so that changes reach the file before the commit
            connection.set_trace_callback(lambda _: next(statements) == fatal and os.kill(os.getpid(), signal.SIGKILL))
            return connection

        sqlite3.connect = doomed
        {change}
        os._exit(0)
    if not os.wait()[1]:
        break
"""


def killing(imported, change, step=1, suffix=""):
    """Each try runs `change` on `gallery`, a new copy of the script's first argument. Only the last survives."""
    return _KILLING.format(imported=imported, change=change, step=step, suffix=suffix)
