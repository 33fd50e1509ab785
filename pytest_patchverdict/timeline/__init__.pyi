from ._rebuild import (
    RebuildError as RebuildError,
    is_pieced as is_pieced,
    rebuild_patch as rebuild_patch,
)
from ._recover import recover_patch as recover_patch
from ._runners import LINTERS as LINTERS, kind_of_run as kind_of_run, may_run_tests as may_run_tests
from ._shell import parse_commands as parse_commands
from ._summaries import plain_text as plain_text, read_summaries as read_summaries
from ._timeline import follow_run as follow_run
from ._types import Action as Action, Edit as Edit, RunFacts as RunFacts, TestRun as TestRun
from ._words import (
    Words as Words,
    git_command as git_command,
    operands as operands,
    option_values as option_values,
    program_of as program_of,
)
from ._writes import WHOLE_TREE as WHOLE_TREE
