from ._arm import Replay as Replay, read_replay as read_replay
from ._checkouts import find_checkout as find_checkout
from ._observe import Observer as Observer
from ._settings import ReplaySettings as ReplaySettings
