from ._change import Change as Change, apply_change as apply_change
from ._checkout import Checkout as Checkout, find_checkout as find_checkout
from ._definitions import definitions as definitions
from ._failures import OFFLINE as OFFLINE
from ._loads import load_verdict as load_verdict
from ._observations import Independent as Independent, Observations as Observations
from ._probes import calls_into as calls_into, is_probed as is_probed
from ._proof import Proof as Proof
from ._relevance import (
    excerpt as excerpt,
    nearest_test as nearest_test,
    ranked as ranked,
    texts_of as texts_of,
    weighed as weighed,
)
from ._repeats import Experiment as Experiment, compare as compare
from ._results import (
    LOAD_CAUSES as LOAD_CAUSES,
    Comparison as Comparison,
    Job as Job,
    Run as Run,
    SetupError as SetupError,
    TestResult as TestResult,
    digest as digest,
    group_of as group_of,
    listed as listed,
    name_of as name_of,
    steady as steady,
)
from ._showing import reads_source as reads_source
from ._test_text import WORD as WORD, changed_tests as changed_tests
from ._tree import Blob as Blob, Edits as Edits, Tree as Tree, edits_digest as edits_digest
from ._workspace import Workspace as Workspace, open_workspace as open_workspace
from .checks import check_findings as check_findings, checks_of as checks_of
from .checks._snippet import is_reported as is_reported
from .independent._given import (
    GivenTests as GivenTests,
    TestsFile as TestsFile,
    read_tests as read_tests,
)
from .independent._runs import PlacedTests as PlacedTests, place_file as place_file
from .independent._soundness import (
    Standing as Standing,
    flaw_in as flaw_in,
    independent_tests as independent_tests,
)
from .languages import language_of as language_of, with_tests_of as with_tests_of
from .sandboxes import check_sandbox as check_sandbox
