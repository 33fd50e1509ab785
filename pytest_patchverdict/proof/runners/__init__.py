"""One module for each test runner, behind the protocol in `_runner`."""
