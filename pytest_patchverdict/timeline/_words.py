"""Finds the real program behind wrappers such as ``timeout``, ``uv run`` and ``python -m``."""

import itertools
import re
from collections.abc import Collection, Sequence

Words = tuple[str, ...]

_MAX_WRAPPERS = 16
_PYTHON = re.compile(r"(?:python|pypy)[\d.]{0,8}(?:\.exe)?|py|\$\{?PYTHON\}?")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_TEST_TASK = re.compile(r"tests?(?:[-:][\w:-]*)?")
_PACKAGE_OPTIONS = "-p --package -F --filter -C --dir --cwd --prefix -w --workspace"
_UV_OPTIONS = (
    "--with --with-requirements --with-editable --python -p --extra --group --project "
    "--directory --package --env-file --from"
)
_CONDA_OPTIONS = "-n --name -p --prefix --cwd"
_CONTAINER_OPTIONS = "-e --env -w --workdir -u --user -v --volume --name --network --platform -p"

# Each wrapper's options that take a value, and how many operands precede the wrapped command.
_WRAPPERS: dict[Words, tuple[frozenset[str], int]] = {
    tuple(name.split()): (frozenset(options.split()), operands)
    for names, options, operands in [
        ("env,cross-env", "-u --unset -C --chdir", 0),
        ("timeout,gtimeout", "-k --kill-after -s --signal", 1),
        ("sudo", "-u -g --user", 0),
        ("time", "-f -o", 0),
        ("nice,ionice", "-n -c", 0),
        ("nohup,exec,command,setsid,unbuffer,stdbuf,bundle exec", "", 0),
        ("taskset,flock", "", 1),
        ("xvfb-run", "-s -n -f -e --server-args", 0),
        ("xargs", "-I -n -P -L -d", 0),
        ("uv run,uvx,uv tool run", _UV_OPTIONS, 0),
        ("poetry run,pipenv run,pdm run,rye run,pipx run,hatch run", "--spec", 0),
        ("pixi run", "-e --environment", 0),
        ("conda run,mamba run,micromamba run", _CONDA_OPTIONS, 0),
        ("npx,bunx,pnpx,npm exec,pnpm exec,pnpm dlx,yarn exec,yarn dlx", _PACKAGE_OPTIONS, 0),
        ("nyc,c8", "-r --reporter", 0),
        ("coverage run", "--source --rcfile --include --omit --data-file", 0),
        ("docker exec,docker run,podman exec,podman run", _CONTAINER_OPTIONS, 1),
        ("docker compose exec,docker compose run", _CONTAINER_OPTIONS, 1),
        ("docker-compose exec,docker-compose run", _CONTAINER_OPTIONS, 1),
    ]
    for name in names.split(",")
}
_WRAPPER_PROGRAMS = frozenset(name[0] for name in _WRAPPERS)


def program_of(words: Sequence[str]) -> str:
    """The program's bare name; every Python interpreter is ``python``."""
    name = words[0].rpartition("/")[2] if words else ""
    return "python" if _PYTHON.fullmatch(name) else name


def unwrap(words: Words) -> Words:
    for _ in range(_MAX_WRAPPERS):
        inner = _unwrap_once(words)
        if not inner:
            break
        words = inner
    return words


def _unwrap_once(words: Words) -> Words:
    program = program_of(words)
    if program == "python":
        return _module_command(words)
    if program not in _WRAPPER_PROGRAMS or words[:2] in (("command", "-v"), ("command", "-V")):
        return ()
    for length in (3, 2, 1):
        if wrapper := _WRAPPERS.get((program, *words[1:length])):
            valued, operand_count = wrapper
            inner = skip_options(words[length:], valued)[operand_count:]
            if inner and words[length - 1] == "run" and _TEST_TASK.fullmatch(inner[0]):
                return ()  # the project's task, and not the program `test`
            return inner[1:] if inner[:1] == ("--",) else inner
    return ()


def _module_command(words: Words) -> Words:
    for index, word in enumerate(words[1:], 1):
        if word.startswith("-m"):
            return (word[2:], *words[index + 1 :]) if word[2:] else words[index + 1 :]
        if word in ("-c", "-") or not (word.startswith("-") or words[index - 1] in ("-W", "-X")):
            break
    return ()


def skip_options(words: Words, valued: Collection[str] = ()) -> Words:
    """The words from the first operand on."""
    index = 0
    while index < len(words) and (words[index][:1] == "-" or _ASSIGNMENT.match(words[index])):
        index += 2 if words[index] in valued else 1
    return words[index:]


def operands(words: Words, valued: Collection[str] = ()) -> list[str]:
    """The arguments that are neither options nor their values."""
    return [
        word
        for previous, word in itertools.pairwise(words)
        if not word.startswith("-") and previous not in valued
    ]


def option_values(words: Words, *names: str) -> list[str]:
    """The values of an option, given as ``--name value`` or ``--name=value``."""
    values = []
    for previous, word in itertools.pairwise(words):
        name, equals, value = word.partition("=")
        if previous in names:
            values.append(word)
        elif equals and name in names:
            values.append(value)
    return values


def git_command(words: Words) -> Words:
    """A git command from its subcommand on; empty for any other program."""
    if program_of(words) != "git":
        return ()
    return skip_options(words[1:], ("-C", "-c", "--git-dir", "--work-tree"))
