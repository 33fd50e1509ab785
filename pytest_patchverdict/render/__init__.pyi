from ._display import (
    WORKING_TREE as WORKING_TREE,
    as_annotations as as_annotations,
    as_json as as_json,
    as_markdown as as_markdown,
    as_text as as_text,
    one_line as one_line,
    progress as progress,
    quoted_lines as quoted_lines,
    warn as warn,
)
