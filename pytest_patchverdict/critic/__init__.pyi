from ._objection import Objection as Objection
