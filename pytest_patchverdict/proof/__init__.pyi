from ._arm import Observer as Observer, Replay as Replay, read_replay as read_replay
from ._settings import ReplaySettings as ReplaySettings
from ._tree import find_checkout as find_checkout
from .independent._given import TestsFile as TestsFile, read_tests as read_tests
