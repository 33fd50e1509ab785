from ._calibrated import calibration_blocks as calibration_blocks
from ._case_source import CaseFinder as CaseFinder
from ._document import Block as Block, Paragraph as Paragraph, Table as Table
from ._folder import main_pass as main_pass, write_folder as write_folder
from ._numbers import UNKNOWN as UNKNOWN, percent as percent, with_interval as with_interval
from ._passes import load_passes as load_passes
from ._score import cutoffs as cutoffs, right_of as right_of, score_blocks as score_blocks
from ._summary import summary_markdown as summary_markdown
from ._terminal import render_lines as render_lines, summary_lines as summary_lines
from ._trained import training_blocks as training_blocks
