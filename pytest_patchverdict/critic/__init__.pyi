from ._asking import Ask as Ask
from ._objection import Objection as Objection
from ._reading import typical_requests as typical_requests
from ._review import Review as Review, review as review, review_and_run as review_and_run
from ._writer import Writer as Writer
