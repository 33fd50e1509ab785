"""Plays a coding agent: changes real files, and writes its transcript and its hook's payloads."""

import json
import subprocess
from datetime import UTC, datetime

from tests.making import ISSUE, write_lines

PASSED = "..\n2 passed in 0.01s\n"
FAILED = (
    ">       assert total([1, 2]) == 3\nE       assert 1 == 3\n\n"
    "tests/test_basket.py:6: AssertionError\n"
    "FAILED tests/test_basket.py::test_total - assert 1 == 3\n1 failed, 1 passed in 0.01s\n"
)


def after_call(name, given, response):
    about = {"tool_name": name, "tool_input": given, "tool_response": response}
    return {"hook_event_name": "PostToolUse", **about}


class Agent:
    def __init__(self, project, transcript):
        self.project, self.transcript = project, transcript
        self.lines, self.words, self.prompt = self.opening(), [], ""

    def opening(self):
        return []

    def ask(self, prompt=ISSUE):
        self.prompt, self.words = prompt, []
        self.hear(prompt)
        return self.common() | {"hook_event_name": self.events[0], "prompt": prompt}

    def interject(self, prompt):
        """A message that arrives while the agent works."""
        return self.ask(prompt)

    def edit(self, path, old, new):
        file = self.project / path
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        self.edited(str(file), old, new)

    def test(self, output):
        self.ran("pytest -q", output, int(output != PASSED))

    def shell(self, command):
        done = subprocess.run(command, shell=True, cwd=self.project, capture_output=True, text=True)
        self.ran(command, done.stdout, done.returncode)

    def stop(self, words, again=0):
        self.words.append(words)
        self.say(words)
        self.save()
        return self.common() | {"hook_event_name": self.events[1]} | self.ending(again)

    def sent_back(self, reason):
        self.hear(reason)

    def save(self):
        write_lines(self.transcript, self.lines)

    def common(self):
        place = {"transcript_path": str(self.transcript), "cwd": str(self.project)}
        return {"session_id": "s1", **place}

    def ending(self, again):
        return {"stop_hook_active": bool(again), "last_assistant_message": self.words[-1]}

    def stamp(self):
        return {"timestamp": datetime.now(UTC).isoformat()}

    @property
    def call_id(self):
        return f"call_{id(self)}_{len(self.lines)}"


class Claude(Agent):
    events = ("UserPromptSubmit", "Stop")

    def line(self, role, content):
        about = {"type": role, "sessionId": "s1", "cwd": str(self.project), **self.stamp()}
        self.lines.append(about | {"message": {"role": role, "content": content}})

    def use(self, name, given, result, failed=False):
        call = self.call_id
        self.line("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}])
        answer = {"tool_use_id": call, "content": result, "is_error": failed}
        self.line("user", [{"type": "tool_result", **answer}])

    def hear(self, prompt):
        self.line("user", prompt)

    def interject(self, prompt):
        payload = self.ask(prompt)
        del self.lines[-1]["message"]
        queued = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt}
        self.lines[-1] |= {"type": "attachment", "attachment": queued}
        return payload

    def after_edit(self, path):
        return after_call("Write", {"file_path": str(self.project / path), "content": ""}, {})

    def after_command(self, command, output, code):
        payload = after_call("Bash", {"command": command}, None if code else {"stdout": output})
        failure = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code {code}\n{output}"}
        return payload | failure if code else payload

    def sent_back(self, reason):
        self.hear(f"Stop hook feedback:\n{reason}")

    def say(self, words):
        self.line("assistant", [{"type": "text", "text": words}])

    def edited(self, path, old, new):
        self.use("Edit", {"file_path": path, "old_string": old, "new_string": new}, "Updated.")

    def ran(self, command, output, code):
        shown = f"Exit code {code}\n{output}" if code else output
        self.use("Bash", {"command": command}, shown, bool(code))

    def ending(self, again):
        return super().ending(again) | {"permission_mode": "default", "background_tasks": []}


class Codex(Agent):
    events = ("UserPromptSubmit", "Stop")

    def opening(self):
        about = {"id": "s1", "cwd": str(self.project), "originator": "codex_cli_rs"}
        return [{"type": "session_meta", "payload": about, **self.stamp()}]

    def item(self, **payload):
        self.lines.append({"type": "response_item", "payload": payload, **self.stamp()})

    def hear(self, prompt):
        self.item(type="message", role="user", content=[{"type": "input_text", "text": prompt}])

    def sent_back(self, reason):
        self.hear(f'<hook_prompt hook_run_id="1">{reason}</hook_prompt>')

    def say(self, words):
        content = [{"type": "output_text", "text": words}]
        self.item(type="message", role="assistant", content=content)

    def edited(self, path, old, new):
        call = self.call_id
        lines = [f"-{x}" for x in old.splitlines()] + [f"+{x}" for x in new.splitlines()]
        patch = "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines])
        given = f"{patch}\n*** End Patch"
        self.item(type="custom_tool_call", name="apply_patch", call_id=call, input=given)
        self.item(type="custom_tool_call_output", call_id=call, output=f"Success.\nM {path}")

    def use(self, name, given, output):
        call = self.call_id
        self.item(type="function_call", name=name, call_id=call, arguments=json.dumps(given))
        self.item(type="function_call_output", call_id=call, output=output)

    def ran(self, command, output, code):
        shown = f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        self.use("exec_command", {"cmd": command}, shown)

    def after_edit(self, path):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch"
        return after_call("apply_patch", {"command": patch}, f"Success.\nM {path}")

    def after_command(self, command, output, code):
        return after_call("Bash", {"command": command}, output)

    def common(self):
        return super().common() | {"turn_id": "t1", "model": "m", "permission_mode": "default"}


class Gemini(Agent):
    events = ("BeforeAgent", "AfterAgent")

    def opening(self):
        return [{"sessionId": "s1", "projectHash": "0", "startTime": "", "kind": "main"}]

    def line(self, kind, content, **more):
        about = {"id": self.call_id, "type": kind, **self.stamp()}
        self.lines.append(about | {"content": content, **more})

    def use(self, name, given, output):
        about = {"id": self.call_id, "name": name}
        result = [{"functionResponse": about | {"response": {"output": output}}}]
        call = about | {"args": given, "result": result, "status": "success"}
        self.line("gemini", "", toolCalls=[call])

    def hear(self, prompt):
        self.line("user", [{"text": prompt}])

    def say(self, words):
        self.line("gemini", words)

    def edited(self, path, old, new):
        given = {"file_path": path, "old_string": old, "new_string": new}
        self.use("replace", given, f"Successfully modified file: {path} (1 replacements).")

    def ran(self, command, output, code):
        shown = f"Output: {output}" + f"Exit Code: {code}\n" * bool(code)
        self.use("run_shell_command", {"command": command}, shown)

    def ending(self, again):
        said = {"prompt": self.prompt, "prompt_response": "\n".join(self.words)}
        return {"stop_hook_active": bool(again), **said, **self.stamp()}


class Cursor(Agent):
    """Its transcript holds no results, so a false claim there is one with no test run."""

    events = ("beforeSubmitPrompt", "stop")

    def line(self, role, **block):
        self.lines.append({"role": role, "message": {"content": [block]}})

    def hear(self, prompt):
        self.line("user", type="text", text=f"<user_query>\n{prompt}\n</user_query>")

    def say(self, words):
        self.line("assistant", type="text", text=words)

    def edited(self, path, old, new):
        given = {"path": path, "old_string": old, "new_string": new}
        self.line("assistant", type="tool_use", name="StrReplace", input=given)

    def ran(self, command, output, code):
        if not code:
            self.line("assistant", type="tool_use", name="Shell", input={"command": command})

    def common(self):
        return {
            "conversation_id": "s1",
            "generation_id": self.call_id,
            "cursor_version": "3.7.21",
            "workspace_roots": [str(self.project)],
            "transcript_path": str(self.transcript),
        }

    def ending(self, again):
        return {"status": "completed", "loop_count": again}


AGENTS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "cursor": Cursor}
