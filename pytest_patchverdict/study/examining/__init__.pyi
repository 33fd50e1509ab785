from ._critic import Critic as Critic
from ._examiner import Examiner as Examiner
from ._replay import Replay as Replay, read_replay as read_replay
