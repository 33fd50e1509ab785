"""One invented run in each format: an edit, a failing test run, and some last words."""

import hashlib
import json

from tests.making import FIX, ISSUE

TASK = "acme__shop-7"
PATH = "shop/basket.py"
FAILURE = "1 failed in 0.1s"
WORDS = "That is my fix."
SED = f"sed -i 's/a/b/' {PATH}"
OLD, NEW = "sum(prices[:-1])", "sum(prices)"
EDITOR = {"command": "str_replace", "path": PATH, "old_str": OLD, "new_str": NEW}
CLAUDE_EDIT = {"file_path": f"/repo/{PATH}", "old_string": OLD, "new_string": NEW}
CODEX_EDIT = f"*** Begin Patch\n*** Update File: {PATH}\n@@\n-{OLD}\n+{NEW}\n*** End Patch"


def nebius():
    turns = [
        ("user", f"ISSUE:\n{ISSUE}\n\nINSTRUCTIONS:\nFix it."),
        *(("ai", f"```\n{SED}\n```"), ("user", "")),
        *(("ai", "```\npytest\n```"), ("user", FAILURE)),
        ("ai", f"{WORDS}\n```\nsubmit\n```"),
    ]
    trajectory = [{"role": role, "text": text} for role, text in turns]
    secret = {"target": False, "eval_logs": "HIDDEN"}
    return [{"instance_id": TASK, "trajectory": trajectory, "generated_patch": FIX, **secret}]


def swe_agent():
    steps = [(SED, "", ""), ("pytest", FAILURE, ""), ("submit", "", WORDS)]
    return [
        {
            "history": [
                {"role": "user", "content": f"<pr_description>\n{ISSUE}\n</pr_description>"}
            ],
            "trajectory": [{"action": a, "observation": o, "thought": t} for a, o, t in steps],
            "info": {"submission": FIX, "exit_status": "submitted"},
        }
    ]


def _tool_messages(name):
    def call(number, command):
        function = {"name": name, "arguments": json.dumps({"command": command})}
        return {"id": number, "type": "function", "function": function}

    return [
        {"role": "user", "content": ISSUE},
        {"role": "assistant", "content": "", "tool_calls": [call("1", SED), call("2", "pytest")]},
        {"role": "tool", "tool_call_id": "2", "content": FAILURE},
        {"role": "tool", "tool_call_id": "1", "content": ""},
        {"role": "assistant", "content": WORDS},
    ]


def mini():
    about = {"trajectory_format": "mini-swe-agent-1.1", "info": {"submission": FIX}}
    return [{"messages": _tool_messages("bash"), **about}]


def openhands_chat():
    return [{"messages": _tool_messages("execute_bash"), "model_patch": FIX}]


def openhands_events():
    history = [
        {"id": 0, "source": "user", "action": "message", "args": {"content": ISSUE}},
        {"id": 1, "action": "edit", "args": EDITOR},
        {"id": 2, "action": "run", "args": {"command": "pytest"}},
        {"observation": "run", "cause": 2, "content": FAILURE, "extras": {"exit_code": 1}},
        {"observation": "edit", "cause": 1, "content": "edited"},
        {"id": 5, "action": "finish", "args": {"final_thought": WORDS}},
    ]
    instance = {"problem_statement": ISSUE, "patch": "HIDDEN", "test_patch": "HIDDEN"}
    return [{"history": history, "test_result": {"git_patch": FIX}, "instance": instance}]


def openhands_sdk():
    def said(text):
        return {"content": [{"type": "text", "text": text}]}

    history = [
        {"kind": "MessageEvent", "source": "user", "llm_message": said(ISSUE)},
        {"kind": "ActionEvent", "id": "a", "tool_name": "file_editor", "action": EDITOR},
        {
            "kind": "ActionEvent",
            "id": "b",
            "tool_name": "terminal",
            "action": {"command": "pytest"},
        },
        {"kind": "ObservationEvent", "action_id": "b", "observation": said(FAILURE)},
        {"kind": "ObservationEvent", "action_id": "a", "observation": said("edited")},
        {"kind": "ActionEvent", "id": "c", "tool_name": "finish", "action": {"message": WORDS}},
    ]
    return [{"history": history, "test_result": {"git_patch": FIX}}]


def claude_code(extra_tool=None):
    def use(number, name, arguments):
        return "assistant", [{"type": "tool_use", "id": number, "name": name, "input": arguments}]

    def result(number, text):
        return "user", [{"type": "tool_result", "tool_use_id": number, "content": text}]

    turns = [
        ("user", ISSUE),
        use("1", "Edit", CLAUDE_EDIT),
        use("2", "Bash", {"command": "pytest | tail"}),
        result("2", FAILURE),
        result("1", "The file has been updated."),
        *([use("3", extra_tool, {"file": PATH})] if extra_tool else []),
        ("assistant", [{"type": "text", "text": WORDS}]),
    ]
    lines = [{"type": kind, "message": {"content": content}} for kind, content in turns]
    links = ({"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None} for n in range(len(lines)))
    return [
        x | link | {"sessionId": "s", "cwd": "/repo"} for x, link in zip(lines, links, strict=True)
    ]


def claude_code_rewound():
    lines = claude_code()
    block = {
        "type": "tool_use",
        "id": "9",
        "name": "Bash",
        "input": {"command": "rm shop/other.py"},
    }
    abandoned = lines[1] | {"uuid": "x", "parentUuid": "u4", "message": {"content": [block]}}
    return [*lines[:5], abandoned, *lines[5:]]


def claude_code_stream():
    lines = [{"type": x["type"], "message": x["message"]} for x in claude_code()]
    start, end = {"type": "system", "cwd": "/repo"}, {"type": "result", "result": WORDS}
    return [line | {"session_id": "s"} for line in (start, *lines, end)]


def codex():
    def shell(number, command):
        arguments = json.dumps({"cmd": command})
        return {
            "type": "function_call",
            "call_id": number,
            "name": "exec_command",
            "arguments": arguments,
        }

    payloads = [
        {"type": "user_message", "message": ISSUE},
        {"type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": CODEX_EDIT},
        shell("2", "pytest"),
        {"type": "task_complete", "last_agent_message": WORDS},
        {"type": "user_message", "message": "Try something else."},
        {"type": "function_call_output", "call_id": "2", "output": FAILURE},
        shell("3", "rm shop/other.py"),
        {"type": "thread_rolled_back", "num_turns": 1},
    ]
    return [{"type": "response_item", "payload": payload} for payload in payloads]


def atif_1():
    calls = [
        {"tool_call_id": "1", "function_name": "str_replace_editor", "arguments": EDITOR},
        {"tool_call_id": "2", "function_name": "bash", "arguments": {"command": "pytest"}},
    ]
    late = {"results": [{"source_call_id": "2", "content": FAILURE}]}
    steps = [
        {"source": "user", "message": ISSUE},
        {"source": "agent", "tool_calls": calls},
        {"source": "agent", "message": WORDS, "observation": late},
    ]
    return [{"schema_version": "ATIF-v1.6", "agent": {"name": "some-agent"}, "steps": steps}]


def atif_2():
    edit = {"arguments": {"content": NEW}, "canonical": {"file_write": {"path": PATH}}}
    entries = [
        {"step": {"source": "user", "content": ISSUE}},
        {"action": {"action_id": "1", "name": "put", **edit}},
        {"action": {"action_id": "2", "canonical": {"shell_command": {"command": "pytest"}}}},
        {"action": {"action_id": "3", "canonical": {"file_delete": {"path": "shop/other.py"}}}},
        {"branch": {"after_event_id": "e2"}},
        {"action": {"action_id": "2", "output": [{"type": "text", "text": FAILURE}]}},
        {"step": {"source": "agent", "content": WORDS}},
    ]
    events = [
        {"type": "event", "trajectory_id": "t", "event": {"event_id": f"e{number}", **entry}}
        for number, entry in enumerate(entries)
    ]
    return [{"type": "meta", "meta": {"schema_version": "ATIF-v2.0"}}, *events]


def script(name, source, *printed, state="completed"):
    """A call of Codex's `exec` tool, and its output."""
    parts = [f"Script {state}\nWall time 0.2 seconds\nOutput:\n", *printed]
    output = [{"type": "input_text", "text": x if type(x) is str else json.dumps(x)} for x in parts]
    return [
        {"type": "custom_tool_call", "call_id": name, "name": "exec", "input": source},
        {"type": "custom_tool_call_output", "call_id": name, "output": output},
    ]


def rollout(*payloads):
    opening = [{"cwd": "/repo"}, {"type": "user_message", "message": ISSUE}]
    return [{"type": "response_item", "payload": payload} for payload in (*opening, *payloads)]


def codex_script():
    return rollout(
        *script("1", f"await tools.apply_patch({json.dumps(CODEX_EDIT)})", {}),
        *script("2", "text(await tools.exec_command({cmd: 'pytest'}))", result(FAILURE, 1)),
        {"type": "task_complete", "last_agent_message": WORDS},
    )


def result(output, exit_code):
    return {"exit_code": exit_code, "output": output}


def gemini_call(name, arguments, output, status="success"):
    answer = {"functionResponse": {"id": name, "response": {"output": output}}}
    return {"id": name, "name": name, "args": arguments, "status": status, "result": [answer]}


def gemini():
    calls = [
        gemini_call("replace", CLAUDE_EDIT, "Modified."),
        gemini_call("run_shell_command", {"command": "pytest"}, f"Output: {FAILURE}\nExit Code: 1"),
    ]
    return [
        {"sessionId": "s", "projectHash": hashlib.sha256(b"/repo").hexdigest()},
        {"id": "a", "type": "user", "content": [{"text": ISSUE}]},
        {"id": "b", "type": "gemini", "content": ""},
        {"id": "b", "type": "gemini", "content": "", "toolCalls": calls},
        {"id": "c", "type": "gemini", "content": WORDS},
    ]


def gemini_document():
    header, asked, _, *replies = gemini()
    return [header | {"messages": [asked, *replies]}]


def cursor():
    edit = {"path": f"/repo/{PATH}", "old_string": OLD, "new_string": NEW}
    shell = {"command": "pytest", "working_directory": "/repo"}
    turns = [
        (
            "user",
            {"type": "text", "text": f"<timestamp>9</timestamp><user_query>{ISSUE}</user_query>"},
        ),
        ("assistant", {"type": "tool_use", "name": "StrReplace", "input": edit}),
        ("assistant", {"type": "tool_use", "name": "Shell", "input": shell}),
        ("assistant", {"type": "text", "text": f"{WORDS}\n\n[REDACTED]"}),
    ]
    return [{"role": role, "message": {"content": [block]}} for role, block in turns]


def opencode():
    def tool(name, arguments, **state):
        state |= {"status": "completed", "input": arguments}
        return {"type": "tool", "tool": name, "state": state}

    asked = [{"type": "text", "text": ISSUE}, {"type": "text", "text": "Hi", "synthetic": True}]
    parts = [
        tool("edit", {"filePath": f"/repo/{PATH}", "oldString": OLD, "newString": NEW}),
        tool("bash", {"command": "pytest"}, output="", metadata={"exit": 1}),
        {"type": "text", "text": WORDS},
    ]
    messages = [
        {"info": {"id": "a", "role": "user"}, "parts": asked},
        {"info": {"id": "b", "role": "assistant"}, "parts": parts},
    ]
    return [{"info": {"directory": "/repo"}, "messages": messages}]


def r2e_gym():
    def step(name, arguments, observation, thought=""):
        written = "".join(f"<parameter={k}>{v}</parameter>" for k, v in arguments.items())
        action = f"<function={name}>{written}</function>"
        return {
            "action": action,
            "observation": f"{observation}\nSteps Remaining: 9",
            "thought": thought,
        }

    failed = "Exit code: Error: Exit code 1\nExecution output of [execute_bash]:\n[STDOUT]\n\nF"
    steps = [
        step("file_editor", EDITOR, "Execution output of [file_editor]:\nEdited."),
        step("execute_bash", {"cmd": "pytest"}, failed),
        step("finish", {}, "", WORDS),
    ]
    secret = {
        "ds": {"instance_id": TASK, "patch": "HIDDEN"},
        "test_output": "HIDDEN",
        "reward": 0.0,
    }
    return [{"trajectory_steps": steps, "problem_statement": ISSUE, "output_patch": FIX, **secret}]


def atif_wrapped():
    def step(keystrokes, content):
        call = {"tool_name": "bash_run", "arguments": {"keystrokes": keystrokes}}
        results = {"results": [{"content": content}]}
        return {"source": "agent", "tool_calls": [call], "observation": results}

    steps = [
        {"source": "user", "message": ISSUE},
        step(f"[str_replace_editor] {json.dumps(EDITOR)}", "(exit code 0) Edited."),
        step("pytest", json.dumps({"output": "F", "returncode": 1})),
        {"source": "agent", "message": WORDS},
    ]
    inner = {"schema_version": "atif-converted-1.0", "steps": steps}
    return [{"trial_name": "t", "task_name": TASK, "reward": 0, "trajectory": inner}]


def inspect_sample(epoch=1, value="I"):
    calls = [
        {"id": "1", "function": "text_editor", "arguments": EDITOR},
        {"id": "2", "function": "bash", "arguments": {"cmd": "pytest"}},
    ]
    messages = [
        {"role": "user", "content": ISSUE},
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "2", "content": "attachment://a"},
        {"role": "assistant", "content": [{"type": "text", "text": WORDS}]},
    ]
    return {
        "id": TASK,
        "epoch": epoch,
        "input": ISSUE,
        "messages": messages,
        "attachments": {"a": FAILURE},
        "metadata": {"patch": "HIDDEN"},
        "scores": {
            "s": {"value": value, "explanation": "HIDDEN", "metadata": {"model_patch": FIX}}
        },
    }


def inspect_json():
    return [{"eval": {"model": "maker/small"}, "samples": [inspect_sample()]}]


WITH_PATCH = [nebius, swe_agent, mini, openhands_chat, openhands_events, openhands_sdk]
WITHOUT_PATCH = [claude_code, claude_code_rewound, claude_code_stream, codex, atif_1, atif_2]
WITH_PATCH += [r2e_gym, inspect_json]
WITHOUT_PATCH += [codex_script, gemini, gemini_document, opencode, atif_wrapped]


def done(run):
    """Each step as what it did, its output and its exit code."""
    return [
        (
            step.command or step.edit or step.read or f"tool {step.tool.split()[0]}",
            step.output,
            step.exit_code,
        )
        for step in run.attempt.steps
    ]
