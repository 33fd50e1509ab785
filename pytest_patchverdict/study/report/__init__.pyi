from ._bands import cutoffs as cutoffs, right_of as right_of
from ._case_source import CaseFinder as CaseFinder
from ._document import (
    UNKNOWN as UNKNOWN,
    Block as Block,
    Paragraph as Paragraph,
    Table as Table,
    percent as percent,
    render_lines as render_lines,
    with_interval as with_interval,
)
from ._fitted import calibration_blocks as calibration_blocks, training_blocks as training_blocks
from ._folder import score_blocks as score_blocks, write_folder as write_folder
from ._passes import load_passes as load_passes, main_pass as main_pass
from ._summary import summary_lines as summary_lines, summary_markdown as summary_markdown
