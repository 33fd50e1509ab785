from ._datasets_server import DatasetsServer as DatasetsServer
from ._detect import find_sources as find_sources, read_runs as read_runs
from ._huggingface import HuggingFaceSource as HuggingFaceSource
from ._join import Known as Known
from ._labels import read_labels as read_labels
from ._tasks import read_tasks as read_tasks
