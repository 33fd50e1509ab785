"""Codex as a provider.

No setting stops it from sending the user's AGENTS.md and skills, so it runs in a home of its own.
Nor does one take all its tools away, so they are made to fail, and an answer that follows a call
is thrown away.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict.providers._failures import Failure, program_failure
from pytest_patchverdict.providers._format import Format
from pytest_patchverdict.providers._programs import (
    SYSTEM_PROMPT,
    Launch,
    ProgramTransport,
    as_one_message,
)
from pytest_patchverdict.providers._types import NoAnswerError, Prompt, Reply, ReportedUsage
from pytest_patchverdict.providers._wire import Response, Tokens, decode, encode, read_usage

# These are on by default. `apps` reaches the accounts that the user has connected.
_FEATURES = (
    *("shell_tool", "hooks", "apps", "plugins", "multi_agent"),
    *("browser_use", "computer_use", "image_generation", "view_image"),
)
_SETTINGS = (
    'model_instructions_file="instructions.md"',
    'web_search="disabled"',
    'approval_policy="never"',
    "agents.enabled=false",
    "analytics.enabled=false",
    "features.code_mode_host=false",
    "features.goals=false",
    "features.sleep_tool=false",
    "features.unbounded_connection_retries=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "project_doc_max_bytes=0",
    "project_root_markers=[]",  # the temporary folder may lie in a repository
    "skills.bundled.enabled=false",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
)
_SHARED_SKILLS = Path("/etc/codex/skills")
_WORDS = {"agent_message", "reasoning", "todo_list", "error"}  # any other item is a tool
# Within a JSON string the quotes are escaped, so no text of a prompt or a reply can match.
_CALL = re.compile(rb'"type":"response_item","payload":\{"type":"\w+_call"')


class CodexTransport(ProgramTransport):
    def prepare(self, scratch: Path) -> dict[str, str]:
        home, own = scratch / "home", scratch / "home" / ".codex"
        own.mkdir(parents=True)
        # A version manager needs its hidden folder to find the program.
        for path in Path.home().glob(".*"):
            if path.name not in (".agents", ".codex"):
                (home / path.name).symlink_to(path)
        # Through a link, a renewed login reaches the user's own file.
        users = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()
        for name in ("auth.json", ".env"):
            (own / name).symlink_to(users / name)
        # With no server to run them on, tools cannot open a file.
        return {"HOME": str(home), "CODEX_HOME": str(own), "CODEX_EXEC_SERVER_URL": "none"}

    def tool_calls(self, scratch: Path) -> int:
        """Only its transcript shows a script, or a call that failed."""
        transcripts = scratch.glob("home/.codex/sessions/**/*.jsonl")
        return sum(len(_CALL.findall(path.read_bytes())) for path in transcripts)


class _CodexItem(Struct):
    type: str = ""
    text: str = ""


class _CodexProblem(Struct):
    message: str = ""


class _CodexUsage(Struct):
    cached_input_tokens: Tokens = 0
    cache_write_input_tokens: Tokens = 0


class _CodexEvent(Struct):
    type: str
    item: _CodexItem = msgspec.field(default_factory=_CodexItem)
    message: str = ""
    error: _CodexProblem | None = None
    usage: _CodexUsage | None = None


class Codex(Format):
    def encode(self, prompt: Prompt) -> bytes:
        # A prompt that holds $name pulls in the skill of that name.
        skills = sorted(_SHARED_SKILLS.glob("*/**/SKILL.md"))
        off = ",".join(f"{{path={encode(str(path)).decode()},enabled=false}}" for path in skills)
        settings = [*_SETTINGS, f"skills.config=[{off}]"]
        arguments = [
            *("exec", "--json", "--model", self.route.model),
            *("--sandbox", "read-only", "--skip-git-repo-check", "--ignore-user-config"),
            *(word for feature in _FEATURES for word in ("--disable", feature)),
            *(word for setting in settings for word in ("--config", setting)),
            *(("--output-schema", "schema.json") if prompt.schema else ()),
            "-",
        ]
        files = {"schema.json": encode(prompt.schema).decode()} if prompt.schema else {}
        files["instructions.md"] = SYSTEM_PROMPT
        return encode(Launch(arguments, as_one_message(prompt), files))

    def failure(self, response: Response) -> Failure | None:
        events = [event for event, _ in _events(response.body or b"")]
        items = {event.item.type for event in events if event.type == "item.completed"}
        if response.tool_calls or items - _WORDS:
            return Failure("tool", "codex tried to use a tool, so its answer is thrown away")
        # An `error` event before a completed turn is only a connection that came back.
        if any(event.type == "turn.completed" for event in events):
            return None
        complaints = [(event.error or event).message for event in reversed(events)]
        return program_failure("codex", next(filter(None, complaints), response.stderr))

    def usage(self, body: bytes) -> ReportedUsage:
        for event, line in _events(body):
            if event.usage:
                read, written = msgspec.structs.astuple(event.usage)
                return replace(read_usage(line), cache_read_tokens=read, cache_write_tokens=written)
        return ReportedUsage()

    def parse(self, body: bytes) -> Reply:
        items = [event.item for event, _ in _events(body) if event.type == "item.completed"]
        texts = [item.text for item in items if item.type == "agent_message"]
        # Its events do not name the model.
        return Reply(model=self.route.model, text=texts[-1] if texts else "")


def _events(output: bytes) -> Iterator[tuple[_CodexEvent, bytes]]:
    for line in output.splitlines():
        with suppress(NoAnswerError):
            yield decode(line, _CodexEvent), line
