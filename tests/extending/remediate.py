"""`remediate`, as if `kinds/stuck.py` and `chats/pager/` had been put into the package."""

from pathlib import Path

from remediator import chats
from remediator.cli import main
from remediator.detect.conditions import kinds

if __name__ == "__main__":
    kinds.__path__.append(str(Path(__file__).with_name("kinds")))
    chats.__path__.append(str(Path(__file__).with_name("chats")))
    main()
