from ._detect import (
    companions_of as companions_of,
    copy_id as copy_id,
    find_sources as find_sources,
    holds_cases as holds_cases,
    original_rows as original_rows,
    read_run as read_run,
    read_runs as read_runs,
)
from ._huggingface import DatasetsServer as DatasetsServer, HuggingFaceSource as HuggingFaceSource
from ._join import Known as Known, read_tasks as read_tasks
from ._labels import Labels as Labels, labels_by_file as labels_by_file, read_labels as read_labels
from ._names import folded as folded, match_names as match_names
from ._patches import Patches as Patches
from ._records import read_records as read_records, read_rows as read_rows, row_id as row_id
from ._run import Run as Run
