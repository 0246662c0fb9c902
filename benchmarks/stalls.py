"""`python -m benchmarks.stalls FILE ARGUMENT...` is `remediate`, with a thread that notes stalls.

The thread sleeps again and again. FILE gets the time and the length of each sleep that ran over,
which shows how long no other thread could have run either.
"""

import sys
import threading
import time
from pathlib import Path

NAP, WORTH_NOTING = 0.02, 0.01


def note_stalls(path: Path) -> None:
    with path.open("a", buffering=1) as file:
        while True:
            began = time.monotonic()
            time.sleep(NAP)
            if (late := time.monotonic() - began - NAP) > WORTH_NOTING:
                print(time.time(), late, file=file)


def longest(path: Path, since: float) -> float:
    noted = [[*map(float, line.split())] for line in path.read_text().splitlines()]
    return max((late for at, late in noted if at >= since), default=WORTH_NOTING)


if __name__ == "__main__":
    from remediator.cli import main

    threading.Thread(target=note_stalls, args=[Path(sys.argv.pop(1))], daemon=True).start()
    main()
