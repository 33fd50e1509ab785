"""Stands in for an agent's program: records how it was started, and behaves as it was told to."""

import json
import os
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    home = Path(sys.argv[0]).parent
    behaviour = json.loads((home / "behaviour").read_text())
    run = {
        "arguments": sys.argv[1:],
        "stdin": sys.stdin.buffer.read().decode(),
        "folder": str(Path.cwd()),
        "files": {path.name: path.read_text() for path in Path.cwd().iterdir()},
        "variables": dict(os.environ),
    }
    if behaviour.get("hang") and (child := os.fork()):
        run["child"] = child
    elif behaviour.get("hang"):
        time.sleep(60)
        sys.exit()
    with (home / "runs").open("a") as log:
        log.write(json.dumps(run) + "\n")
    time.sleep(60 if behaviour.get("hang") else behaviour.get("seconds", 0))
    print(behaviour["stdout"])
    print(behaviour.get("stderr", ""), file=sys.stderr)
    sys.exit(behaviour.get("status", 0))
