import shlex
import time
from pathlib import Path

import pytest

from pytest_patchverdict.proof.sandboxes import TIMED_OUT, Ended, Limits, SandboxError
from pytest_patchverdict.proof.sandboxes._journal import Journal
from tests.proof.sandboxes.conftest import CONFINED
from tests.proof.sandboxes.test_promises import holding

each = pytest.mark.parametrize("name", [*CONFINED, "none"])
USR = (Path("/usr"),)  # lends this machine's servers to the small image
POSTGRES = (
    'export PGDATA="$TMPDIR/pg" && initdb -U postgres -A trust --no-sync && '
    'pg_ctl start -o "-k $TMPDIR" && createdb -h localhost -U postgres shop'
)


@each
def test_the_command_waits_for_each_service_on_time_that_is_not_its_own(opened, name, port):
    services = [
        f"echo noise; sleep 0.8; socat TCP-LISTEN:{port},bind=127.0.0.1,fork 'SYSTEM:echo one'",
        "(sleep 0.3; exec setsid socat UNIX-LISTEN:socket,fork 'SYSTEM:echo two') &",
    ]
    script = f"socat -u TCP:localhost:{port} -; socat -u UNIX:socket -"
    assert opened(name)(script, services=services, seconds=0.8) == Ended(0, "one\ntwo\n")
    assert not holding(f"TCP-LISTEN:{port}")


@pytest.mark.parametrize("name", ["bwrap", "none"])
def test_the_command_waits_while_a_daemon_that_listens_is_still_at_work(opened, name, port):
    work = "sleep 0.7 & while kill -0 $!; do :; done; touch ready"
    service = f"socat TCP-LISTEN:{port},bind=127.0.0.1 - & setsid bash -c '{work}' & wait"
    assert opened(name)("ls", services=[service]).output == "ready\n"


@pytest.mark.parametrize("name", ["bwrap", "podman"])
def test_a_service_leaves_no_data_and_the_command_keeps_its_own(opened, name, port):
    run = opened(name)
    (run.copy / "var").mkdir()
    service = 'mkdir var/data "$TMPDIR/data" && [ ! -e dump ] && '
    service += f"socat TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr 'SYSTEM:touch dump'"
    script = f"socat -u TCP:127.0.0.1:{port} -; ls dump; touch var/built report"
    for _ in range(2):
        assert run(script, services=[service]).output == "dump\n"
        assert (run.copy / "report").exists()
        assert [path.name for path in (run.copy / "var").iterdir()] == ["built"]


@each
def test_a_service_that_ends_or_never_listens_is_an_error(opened, name):
    run = opened(name, limits=Limits(start_seconds=0.7))
    for ending in ("exit 3", "sleep 60"):
        with pytest.raises(SandboxError, match=rf"{ending}`.*\nlast words$"):
            run("touch ran", services=[f"echo last words; {ending}"])
    assert not (run.copy / "ran").exists()


def test_the_deadline_ends_the_wait_for_a_service_and_does_not_blame_it(opened):
    ended = opened("bwrap")("true", services=["sleep 600"], deadline=time.monotonic() + 0.3)
    assert ended.limit == TIMED_OUT


@pytest.mark.parametrize("status", [0, 3])
def test_a_service_that_has_ended_is_not_waited_for(opened, status):
    with pytest.raises(SandboxError, match="before the tests"):
        opened("bwrap")("true", services=[f"exit {status}"])


def test_a_failure_after_a_service_died_is_no_result(opened):
    run = opened("bwrap")
    services = ["socat -u TCP-LISTEN:4000,bind=127.0.0.1 -; echo last words; exit 3"]
    script = "socat -u /dev/null TCP:127.0.0.1:4000; until [ -s ../run-*/status0 ]; do :; done"
    assert run(script, services=services).status == 0
    with pytest.raises(SandboxError, match=r"\nlast words$"):
        run(f"{script}; false", services=services)


@each
def test_redis_starts_empty_for_each_run_even_as_a_daemon(opened, name, port):
    run = opened(name, mount=USR)
    redis = f"/usr/bin/redis-server --bind 127.0.0.1 --port {port} --daemonize yes --pidfile pid"
    script = f"printf 'incr runs\\nsave\\n' | /usr/bin/redis-cli -p {port}"
    assert [run(script, services=[redis]).output for _ in range(2)] == ["1\nOK\n"] * 2
    assert not holding(f"127.0.0.1:{port}")


@pytest.mark.parametrize("name", ["bwrap", "podman"])
def test_postgres_has_made_its_database_before_the_command_runs(opened, name):
    as_nobody = "/usr/bin/setpriv --reuid nobody " if name == "podman" else ""
    service = f"{as_nobody}sh -c {shlex.quote(POSTGRES)}"
    script = 'exec "$(ls /usr/lib/postgresql/*/bin/psql | tail -n 1)" -h localhost -U postgres shop'
    run = opened(name, mount=USR)
    assert run(f"{script} -Atc 'select 6 * 7'", services=[service]) == Ended(0, "42\n")
    assert not list((run.work / "tmp").iterdir())


def test_every_kind_of_refusal_is_counted_and_stray_lines_are_not():
    def counters(count):
        return (
            f"Ip: InReceives OutNoRoutes\nIp: {count * 9} {count}\n"
            f"Tcp: MaxConn AttemptFails\nTcp: -1 {count}\nUdp: NoPorts\nUdp: {count}\n"
            f"Ip6OutNoRoutes \t{count}\nUdp6NoPorts \t{count}\n"
        )

    journal = Journal(counters(1) + "Tcp: a b c\n\nended ²\n" + counters(3) + "Udp: 7")
    assert (journal.refused, journal.number("ended")) == (10, None)
