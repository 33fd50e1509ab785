"""Points each real agent program at the scripted model, starts it, and spells its tool calls."""

import json
import subprocess
from pathlib import Path

from tests.agents.model import Call
from tests.making import write_files


class Program:
    def __init__(self, model, project, monkeypatch):
        self.project = project
        for name, value in self.set_up(model.url).items():
            monkeypatch.setenv(name, value)
        self.trust(project)

    def trust(self, folder):
        pass

    def run(self, prompt, *options, folder="."):
        done = subprocess.run(
            [*self.command, *options, *self.prompting, prompt],
            cwd=self.project / folder,
            input="",
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        self.errors = done.stderr
        return done.stdout

    def transcripts(self):
        return sorted(Path.home().glob(self.saved))


class Claude(Program):
    name, saved = "claude", ".claude/projects/*/*.jsonl"
    command, prompting = ("claude", "--allowedTools=Bash,Edit,Read"), ("-p",)

    def set_up(self, url):
        return {
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def shell(self, command):
        return [Call("Bash", {"command": command})]

    def edit(self, path, old, new):
        file = {"file_path": str(self.project / path)}
        return [Call("Read", file), Call("Edit", file | {"old_string": old, "new_string": new})]


class Codex(Program):
    name, saved = "codex", ".codex/sessions/*/*/*/*.jsonl"
    command = ("codex", "exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust")
    prompting = ()

    def trust(self, folder):
        folders = {self.project, folder}
        trusted = "".join(f'[projects."{x}"]\ntrust_level = "trusted"\n' for x in folders)
        write_files(Path.home(), {".codex/config.toml": trusted})

    def set_up(self, url):
        # The sandbox's own /etc, which holds even when the user's settings are ignored.
        write_files(Path("/etc/codex"), {"config.toml": f'openai_base_url = "{url}/v1"\n'})
        return {"CODEX_API_KEY": "dummy"}

    def shell(self, command):
        given = json.dumps({"cmd": command, "login": False, "yield_time_ms": 30_000})
        return [Call("exec", f"text(await tools.exec_command({given}))")]

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        return [Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")]


class Gemini(Program):
    name, saved = "gemini", ".gemini/tmp/*/chats/*.jsonl"
    command, prompting = ("gemini", "--yolo", "-m", "gemini-2.5-pro"), ("-p",)

    def trust(self, folder):
        trusted = json.dumps({str(folder): "TRUST_FOLDER"})
        write_files(Path.home(), {".gemini/trustedFolders.json": trusted})

    def set_up(self, url):
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        write_files(Path.home(), {".gemini/settings.json": json.dumps(settings)})
        return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}

    def shell(self, command):
        return [Call("run_shell_command", {"command": command})]

    def edit(self, path, old, new):
        given = {"file_path": str(self.project / path), "old_string": old, "new_string": new}
        return [Call("replace", given | {"instruction": "Change the line."})]


PROGRAMS = {program.name: program for program in (Claude, Codex, Gemini)}
