"""The code that runs inside the sandbox, in the project's own Python or Node.

It is copied there under another name, so its imports are relative. The Python needs only the
standard library of 3.6, so its annotations are quoted. Each part writes lines of JSON to a report
file, which `languages/_reports.py` reads.
"""
